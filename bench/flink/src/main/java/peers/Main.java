package peers;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kudu.connector.KuduTableInfo;
import org.apache.flink.connector.kudu.connector.writer.KuduOperationMapper;
import org.apache.flink.connector.kudu.connector.writer.KuduWriterConfig;
import org.apache.flink.connector.kudu.sink.KuduSink;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.kudu.client.KuduTable;
import org.apache.kudu.client.Operation;
import org.apache.kudu.client.PartialRow;

/**
 * Drains each topic that is named on a line of input through Flink's Kafka and Kudu connectors, and
 * answers with the nanoseconds from the first message to the job's end. Its arguments are the broker,
 * Kudu's masters, the table and the number of tasks.
 */
public final class Main {
  private static final AtomicLong firstMessageAt = new AtomicLong();

  public static void main(String[] args) {
    PrintStream answers = System.out;
    System.setOut(System.err); // for libraries that print
    try {
      int tasks = Integer.parseInt(args[3]);
      MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
          .setConfiguration(settings()).setNumSlotsPerTaskManager(tasks).build());
      cluster.start();
      BufferedReader topics = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String topic; (topic = topics.readLine()) != null; ) {
        firstMessageAt.set(0);
        cluster.executeJobBlocking(job(args[0], topic, args[1], args[2], tasks));
        answers.println(System.nanoTime() - firstMessageAt.get());
      }
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1); // Flink's threads would keep the JVM alive
    }
  }

  /**
   * By default the REST and blob servers listen on every address. Neither can be switched off, but
   * there are no web pages without the jar flink-runtime-web.
   */
  private static Configuration settings() {
    return Configuration.fromMap(Map.of(
        "rest.address", "127.0.0.1", "rest.bind-address", "127.0.0.1", "rest.bind-port", "0",
        "jobmanager.bind-host", "127.0.0.1", "taskmanager.bind-host", "127.0.0.1", "taskmanager.host", "127.0.0.1",
        "web.submit.enable", "false", "web.cancel.enable", "false",
        // The source and the sink are one chain, so the job needs no buffers between tasks.
        "taskmanager.memory.network.min", "1m", "taskmanager.memory.network.max", "1m"));
  }

  private static JobGraph job(String broker, String topic, String masters, String table, int tasks) {
    StreamExecutionEnvironment job = new StreamExecutionEnvironment(Configuration.fromMap(Map.of(
        "pipeline.object-reuse", "true", "restart-strategy.type", "none",
        "execution.checkpointing.interval", "10s")));
    job.setParallelism(tasks);
    KafkaSource<byte[]> source = KafkaSource.<byte[]>builder()
        .setBootstrapServers(broker).setTopics(topic).setValueOnlyDeserializer(new Bytes())
        .setStartingOffsets(OffsetsInitializer.earliest()).setBounded(OffsetsInitializer.latest())
        .setProperty("max.poll.records", "10000").setProperty("receive.buffer.bytes", "-1")
        .setProperty("register.consumer.metrics", "false")
        .build();
    KuduSink<byte[]> sink = KuduSink.<byte[]>builder()
        .setTableInfo(KuduTableInfo.forTable(table)).setOperationMapper(new Inserts())
        .setWriterConfig(KuduWriterConfig.Builder.setMasters(masters).setMaxBufferSize(10_000).build())
        .build();
    job.fromSource(source, WatermarkStrategy.noWatermarks(), "kafka").sinkTo(sink);
    return job.getStreamGraph().getJobGraph();
  }

  private static final class Bytes extends AbstractDeserializationSchema<byte[]> {
    @Override
    public byte[] deserialize(byte[] message) {
      if (firstMessageAt.get() == 0) {
        firstMessageAt.compareAndSet(0, System.nanoTime());
      }
      return message;
    }
  }

  /** Decodes the one known schema straight into a row, which is the least that a job can do. */
  private static final class Inserts implements KuduOperationMapper<byte[]> {
    private static final int FRAME_BYTES = 5;
    private transient BinaryDecoder avro;

    @Override
    public List<Operation> createOperations(byte[] message, KuduTable table) {
      avro = DecoderFactory.get().binaryDecoder(message, FRAME_BYTES, message.length - FRAME_BYTES, avro);
      Operation insert = table.newInsert();
      PartialRow row = insert.getRow();
      try {
        for (int column = 0; column < 4; column++) {
          row.addLong(column, avro.readLong());
        }
        row.addInt(4, avro.readInt());
        row.addInt(5, avro.readInt());
        row.addDouble(6, avro.readDouble());
        row.addLong(7, avro.readLong());
        row.addStringUtf8(8, avro.readBytes(null).array());
        row.addStringUtf8(9, avro.readBytes(null).array());
      } catch (IOException failure) {
        throw new UncheckedIOException(failure);
      }
      return List.of(insert);
    }
  }
}
