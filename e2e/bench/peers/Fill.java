import com.google.gson.Gson;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Fills a map from a topic, with bytes or with Gson's objects. The time leaves out the JVM's start. */
public class Fill {
  static class Account {
    String name;
    String country;
    double balance;
    boolean active;
    int version;
  }

  public static void main(String[] args) {
    boolean typed = args.length > 3;
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", args[0], "isolation.level", "read_committed", "auto.offset.reset", "earliest",
        "max.poll.records", 10_000, "receive.buffer.bytes", -1, "fetch.max.wait.ms", 10);
    var gson = new Gson();
    Map<String, Object> state = typed ? new ConcurrentHashMap<>() : new java.util.HashMap<>();
    long start = System.nanoTime();
    var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new ByteArrayDeserializer());
    consumer.assign(consumer.partitionsFor(args[1]).stream().map(p -> new TopicPartition(args[1], p.partition())).toList());
    for (int left = Integer.parseInt(args[2]); left > 0; ) {
      for (var record : consumer.poll(Duration.ofSeconds(1))) {
        byte[] value = record.value();
        if (value == null) {
          state.remove(record.key());
        } else {
          state.put(record.key(), typed ? gson.fromJson(new String(value, java.nio.charset.StandardCharsets.UTF_8), Account.class) : value);
        }
        left--;
      }
    }
    System.out.println((System.nanoTime() - start) / 1e9 + " " + state.size());
    Runtime.getRuntime().halt(0);
  }
}
