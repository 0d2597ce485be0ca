import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HexFormat;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes the value "java" under each key of its input, one a line in hex. Arguments: brokers, topic. */
public class PublishKeys {
    public static void main(String[] args) throws Exception {
        var bytes = new ByteArraySerializer();
        try (var producer = new KafkaProducer<>(Map.<String, Object>of("bootstrap.servers", args[0]), bytes, bytes)) {
            new BufferedReader(new InputStreamReader(System.in)).lines().forEach(
                key -> producer.send(new ProducerRecord<>(args[1], HexFormat.of().parseHex(key), "java".getBytes())));
        }
    }
}
