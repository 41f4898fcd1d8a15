import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Sends a JSON or Avro file as one batch, and prints its receipt. Needs Java 17.
 * Exits with 0 if it was accepted, 2 if it was but has dead letters, and 1 otherwise.
 */
public class Send {
    static final String[] URLS = System.getenv().getOrDefault("GATEWAY_URL", "http://127.0.0.1:8080").split(",");
    static final String TOKEN = System.getenv().getOrDefault("GATEWAY_TOKEN", "");
    static final Duration RETRY_FOR = Duration.ofMinutes(5); // well inside the stream's dedupe_window
    static final HttpClient CLIENT = HttpClient.newHttpClient();

    /** Returns the final answer. Every attempt has the same key and the same bytes. */
    static HttpResponse<String> send(String stream, String key, byte[] body) throws IOException, InterruptedException {
        Instant deadline = Instant.now().plus(RETRY_FOR);
        for (int attempt = 0; ; attempt++) {
            URI uri = URI.create(URLS[attempt % URLS.length] + "/v1/streams/" + stream + "/records");
            HttpRequest request = HttpRequest.newBuilder(uri)
                .timeout(Duration.ofSeconds(60))
                .header("Idempotency-Key", key)
                .header("Authorization", "Bearer " + TOKEN)
                .POST(HttpRequest.BodyPublishers.ofByteArray(body))
                .build();
            String cause;
            try {
                HttpResponse<String> response = CLIENT.send(request, HttpResponse.BodyHandlers.ofString());
                int status = response.statusCode();
                if (status < 500 && status != 408 && status != 429) {
                    return response;
                }
                cause = response.body();
            } catch (IOException noAnswer) {
                cause = noAnswer.toString();
            }
            if (Instant.now().isAfter(deadline)) {
                throw new IOException("gave up, and parts may have been accepted: " + cause);
            }
            Thread.sleep(ThreadLocalRandom.current().nextLong(1000, 2000));
        }
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        if (args.length != 3) {
            System.err.println("usage: java Send.java STREAM KEY FILE");
            System.exit(1);
        }
        HttpResponse<String> response = send(args[0], args[1], Files.readAllBytes(Path.of(args[2])));
        System.out.println(response.body());
        System.exit(switch (response.statusCode()) {
            case 200, 202 -> 0;
            case 207 -> 2;
            default -> 1;
        });
    }
}
