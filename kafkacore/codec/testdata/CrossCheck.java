import com.google.gson.JsonParser;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import org.springframework.security.crypto.encrypt.Encryptors;

/** Answers each line "operation hex" with the result in hex, or with "error". */
public class CrossCheck {
    public static void main(String[] args) throws IOException {
        var hex = HexFormat.of();
        var encryptor = Encryptors.stronger("p\u00e4ss", "12ab");
        var in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ", 2);
            byte[] data = hex.parseHex(words[1]);
            try {
                System.out.println(hex.formatHex(switch (words[0]) {
                    case "encrypt" -> encryptor.encrypt(data);
                    case "decrypt" -> encryptor.decrypt(data);
                    default -> JsonParser.parseString(new String(data, StandardCharsets.UTF_8))
                            .toString().getBytes(StandardCharsets.UTF_8);
                }));
            } catch (RuntimeException e) {
                System.out.println("error");
            }
        }
    }
}
