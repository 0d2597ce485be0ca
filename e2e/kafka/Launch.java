import java.io.File;
import java.io.OutputStream;

/** Formats and runs a broker in one JVM. Arguments: its folder, then options for the format. */
public class Launch {
    public static void main(String[] args) {
        var dir = new File(args[0]);
        // Standard input ends when the parent does, however it ends.
        var watcher = new Thread(() -> {
            try {
                System.in.transferTo(OutputStream.nullOutputStream());
                org.apache.kafka.common.utils.Utils.delete(dir);
            } catch (Exception e) {
                e.printStackTrace();
            } finally {
                Runtime.getRuntime().halt(0);
            }
        });
        watcher.setDaemon(true);
        watcher.start();

        var settings = new File(dir, "server.properties").getPath();
        if (!new File(dir, "data/meta.properties").exists()) {
            args[0] = "--config=" + settings;
            var format = new java.util.ArrayList<>(java.util.List.of(args));
            format.add(0, "format");
            kafka.tools.StorageTool.execute(format.toArray(String[]::new), System.out);
        }
        kafka.Kafka.main(new String[] {settings});
    }
}
