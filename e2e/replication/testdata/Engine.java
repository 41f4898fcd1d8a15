import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs the engine that is inside Debezium Server with a recipe's source and transforms, and stands in for its HTTP sink. */
public class Engine {
    static final Pattern VARIABLE = Pattern.compile("\\$\\{(\\w+)(:[\\w.]+)?}");
    static final HttpClient CLIENT = HttpClient.newHttpClient();
    static final int BATCH = 200; // the sink's default

    public static void main(String[] args) throws IOException {
        Properties recipe = new Properties();
        recipe.load(Files.newBufferedReader(Path.of(args[0])));
        Properties settings = new Properties();
        recipe.forEach((name, value) -> settings.put(
            name.toString().replaceFirst("^debezium\\.format\\.(value|header)\\.", "$1.converter.").replaceFirst("^debezium\\.(source\\.)?", ""),
            VARIABLE.matcher(value.toString()).replaceAll(found -> Matcher.quoteReplacement(System.getenv(found.group(1))))));
        settings.put("name", "recipe");
        URI url = URI.create(settings.getProperty("sink.http.url"));

        DebeziumEngine.create(Json.class, Json.class, Json.class).using(settings)
            .using((succeeded, message, error) -> {
                System.err.println(message + ": " + error);
                System.exit(1);
            })
            .notifying((events, committer) -> {
                List<ChangeEvent<String, String>> valued = events.stream().filter(event -> event.value() != null).toList();
                for (int from = 0; from < valued.size(); from += BATCH) {
                    send(url, valued.subList(from, Math.min(from + BATCH, valued.size())));
                }
                for (ChangeEvent<String, String> event : events) {
                    committer.markProcessed(event);
                }
                committer.markBatchFinished();
            }).build().run();
    }

    static void send(URI url, List<ChangeEvent<String, String>> events) throws InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(url).header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(events.stream().map(ChangeEvent::value).toList().toString()));
        events.get(0).<String>headers().forEach(header -> request.header(header.getKey(), header.getValue()));
        for (; ; Thread.sleep(1000)) {
            try {
                HttpResponse<String> response = CLIENT.send(request.build(), HttpResponse.BodyHandlers.ofString());
                if (response.statusCode() / 100 == 2) {
                    return;
                }
                System.out.println(response.body());
            } catch (IOException noAnswer) {
                System.out.println(noAnswer);
            }
        }
    }
}
