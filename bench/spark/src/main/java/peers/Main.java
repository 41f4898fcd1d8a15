package peers;

import static org.apache.spark.sql.avro.functions.from_avro;
import static org.apache.spark.sql.functions.expr;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.concurrent.TimeUnit;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.StreamingQueryProgress;
import org.apache.spark.sql.streaming.Trigger;

/**
 * Writes each topic or file that is named on a line of input through kudu-spark, and
 * answers with the nanoseconds that Spark spent on reading and writing. Its arguments are the broker,
 * Kudu's masters, the table, the number of tasks and the Avro schema.
 */
public final class Main {
  public static void main(String[] args) {
    PrintStream answers = System.out;
    System.setOut(System.err); // for libraries that print
    try {
      // By default the driver listens on the machine's outside address, and serves web pages on every address.
      SparkSession spark = SparkSession.builder().master("local[" + args[3] + "]")
          .config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1")
          .config("spark.ui.enabled", false).config("spark.sql.streaming.ui.enabled", false)
          .getOrCreate();
      BufferedReader inputs = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String input; (input = inputs.readLine()) != null; ) {
        boolean isFile = args[0].isEmpty();
        answers.println(isFile ? load(spark, input, args[1], args[2]) : drain(spark, args[0], input, args[1], args[2], args[4]));
      }
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1); // Spark's threads would keep the JVM alive
    }
  }

  /** Names the columns' types, which spares Spark a pass over the file. */
  private static long load(SparkSession spark, String path, String masters, String table) {
    long started = System.nanoTime();
    spark.read().format(path.substring(path.lastIndexOf('.') + 1)).option("header", true)
        .schema("id long, a long, b long, c long, d int, e int, x double, ts timestamp, s1 string, s2 string")
        .load(path)
        .write().format("kudu").mode("append")
        .option("kudu.master", masters).option("kudu.table", table).option("kudu.operation", "insert")
        .save();
    return System.nanoTime() - started;
  }

  /** Takes the whole topic as one micro-batch, which is the fastest, and leaves out the time to plan it. */
  private static long drain(SparkSession spark, String broker, String topic, String masters, String table,
      String schema) throws Exception {
    StreamingQuery query = spark.readStream().format("kafka")
        .option("kafka.bootstrap.servers", broker).option("subscribe", topic).option("startingOffsets", "earliest")
        .option("kafka.max.poll.records", 10_000).option("kafka.receive.buffer.bytes", -1)
        .load()
        .select(from_avro(expr("substring(value, 6)"), schema).as("row")).select("row.*")
        .writeStream().format("kudu")
        .option("kudu.master", masters).option("kudu.table", table).option("kudu.operation", "insert")
        .option("checkpointLocation", Files.createTempDirectory("checkpoint").toAbsolutePath().toString())
        .trigger(Trigger.AvailableNow()).start();
    query.awaitTermination();
    long millis = 0;
    for (StreamingQueryProgress progress : query.recentProgress()) {
      millis += progress.durationMs().getOrDefault("addBatch", 0L);
    }
    return TimeUnit.MILLISECONDS.toNanos(millis);
  }
}
