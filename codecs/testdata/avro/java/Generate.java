import java.math.BigDecimal;
import java.nio.*;
import java.nio.file.*;
import java.time.*;
import java.util.*;
import org.apache.avro.*;
import org.apache.avro.data.TimeConversions.*;
import org.apache.avro.file.*;
import org.apache.avro.generic.*;
import org.apache.avro.message.BinaryMessageEncoder;
import org.apache.avro.util.TimePeriod;

/**
 * Writes the fixtures in this directory with Apache Avro's own library:
 *
 * <pre>mvn -q dependency:copy-dependencies -DoutputDirectory=/tmp/avro && java -cp '/tmp/avro/*' Generate.java</pre>
 */
public class Generate {
  public static void main(String[] args) throws Exception {
    Schema schema = new Schema.Parser().parse(Path.of("../all.avsc").toFile());
    GenericData model = new GenericData();
    List.of(new Conversions.DecimalConversion(), new Conversions.BigDecimalConversion(), new Conversions.UUIDConversion(),
        new Conversions.DurationConversion(), new DateConversion(), new TimeMillisConversion(), new TimeMicrosConversion(),
        new TimestampMillisConversion(), new TimestampMicrosConversion(), new TimestampNanosConversion(),
        new LocalTimestampMillisConversion(), new LocalTimestampMicrosConversion(), new LocalTimestampNanosConversion())
        .forEach(model::addLogicalTypeConversion);
    List<GenericRecord> records = List.of(record(schema, true), record(schema, false));

    for (String codec : List.of("null", "deflate", "snappy", "zstandard", "bzip2", "xz")) {
      try (var writer = new DataFileWriter<GenericRecord>(new GenericDatumWriter<>(schema, model))) {
        writer.setCodec(CodecFactory.fromString(codec)).create(schema, Path.of(codec + ".avro").toFile());
        for (GenericRecord record : records) {
          writer.append(record);
          writer.sync();
        }
      }
    }
    try (var out = Files.newOutputStream(Path.of("single-objects.bin"))) {
      for (GenericRecord record : records) {
        new BinaryMessageEncoder<GenericRecord>(model, schema).encode(record, out);
      }
    }
    StringBuilder fingerprints = new StringBuilder();
    for (String line : Files.readAllLines(Path.of("../schemas.jsonl"))) {
      fingerprints.append(String.format("%016x\n", SchemaNormalization.parsingFingerprint64(new Schema.Parser().parse(line))));
    }
    Files.writeString(Path.of("fingerprints.txt"), fingerprints);
  }

  static GenericRecord record(Schema schema, boolean high) {
    Schema node = schema.getField("nested").schema();
    var suit = new GenericData.EnumSymbol(schema.getField("suit").schema(), high ? "HEARTS" : "SPADES");
    var last = new GenericRecordBuilder(node).set("tags", Map.of()).set("next", null).build();
    var first = new GenericRecordBuilder(node).set("tags", Map.of("k", List.of(suit, suit))).set("next", last).build();
    var time = LocalDateTime.parse(high ? "9999-12-31T23:59:59.999999" : "1969-12-31T23:59:59.123456");
    var millis = time.truncatedTo(java.time.temporal.ChronoUnit.MILLIS);
    var recent = LocalDateTime.parse("2024-02-29T12:00:00.000001");
    var id = UUID.fromString("123e4567-e89b-12d3-a456-426614174000");
    String sign = high ? "" : "-";
    Object[] values = {
      high ? 9007199254740993L : Long.MIN_VALUE, high, high ? Integer.MAX_VALUE : -1, high ? 0.1f : Float.NaN, high ? 1e300 : -2.5,
      high ? "서울 \"é\"" : null, ByteBuffer.wrap(new byte[] {0, -1}), suit,
      new GenericData.Fixed(schema.getField("code").schema(), "ab".getBytes()),
      new BigDecimal(sign + "9999999999999999999999999999.9999999999"), new BigDecimal(sign + "0.05"), new BigDecimal(sign + "1.5"),
      id, id, time.toLocalDate(), millis.toLocalTime(), time.toLocalTime(),
      millis.toInstant(ZoneOffset.UTC), time.toInstant(ZoneOffset.UTC), recent.toInstant(ZoneOffset.UTC), millis, time, recent,
      TimePeriod.of(1, 2, 3004), high ? (Object) 7L : "seven", high ? first : last,
    };
    GenericRecord record = new GenericData.Record(schema);
    for (int i = 0; i < values.length; i++) {
      record.put(i, values[i]);
    }
    return record;
  }
}
