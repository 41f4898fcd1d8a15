import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.ConnectRecord;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.header.Headers;
import org.apache.kafka.connect.transforms.Transformation;

/**
 * Copies a record's key into its change event, as the member "key", since Debezium's HTTP sink sends only the event.
 * Debezium's own HeaderToValue could do that, but fails on a record without a key, such as that of a TRUNCATE.
 */
public class KeyInEvent<R extends ConnectRecord<R>> implements Transformation<R> {
    private static final int MOST_SCHEMAS = 10_000;

    private record Schemas(Schema key, Schema event) {}

    private final Map<Schemas, Schema> joined = new ConcurrentHashMap<>();

    @Override
    public R apply(R record) {
        if (!(record.value() instanceof Struct event) || event.schema().field("op") == null) {
            return record;
        }
        if (joined.size() > MOST_SCHEMAS) {
            joined.clear();
        }
        Schema keySchema = record.key() == null ? Schema.OPTIONAL_STRING_SCHEMA : record.keySchema();
        Schema schema = joined.computeIfAbsent(new Schemas(keySchema, event.schema()), KeyInEvent::join);
        Struct keyed = new Struct(schema).put("key", record.key());
        event.schema().fields().forEach(field -> keyed.put(field.name(), event.get(field)));

        // Debezium puts a changed key into a header too. The sink would send it, and fail on text that HTTP does not allow.
        Headers headers = record.headers().duplicate().remove("__debezium.oldkey").remove("__debezium.newkey");
        return record.newRecord(record.topic(), record.kafkaPartition(), record.keySchema(), record.key(), schema, keyed, record.timestamp(), headers);
    }

    private static Schema join(Schemas schemas) {
        SchemaBuilder schema = SchemaBuilder.struct().name(schemas.event.name()).version(schemas.event.version());
        schemas.event.fields().forEach(field -> schema.field(field.name(), field.schema()));
        return schema.field("key", schemas.key).build();
    }

    @Override
    public ConfigDef config() {
        return new ConfigDef();
    }

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void close() {}
}
