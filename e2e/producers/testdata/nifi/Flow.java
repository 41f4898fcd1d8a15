import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import org.apache.nifi.processors.standard.InvokeHTTP;
import org.apache.nifi.util.MockFlowFile;
import org.apache.nifi.util.TestRunner;
import org.apache.nifi.util.TestRunners;

/** Sends a file through InvokeHTTP with the recipe's properties, and with Failure and Retry looped back to it. */
public class Flow {
    public static void main(String[] args) throws Exception {
        Properties recipe = new Properties();
        recipe.load(Files.newBufferedReader(Path.of(args[0])));
        TestRunner runner = TestRunners.newTestRunner(InvokeHTTP.class);
        for (String shown : recipe.stringPropertyNames()) {
            String name = runner.getProcessor().getPropertyDescriptors().stream()
                .filter(property -> property.getDisplayName().equals(shown))
                .map(property -> property.getName()).findFirst().orElse(shown);
            runner.setProperty(name, recipe.getProperty(shown)
                .replace("#{gateway.url}", System.getenv("GATEWAY_URL"))
                .replace("#{gateway.token}", System.getenv("GATEWAY_TOKEN")));
        }

        runner.enqueue(Path.of(args[1]), Map.of("mime.type", "application/json"));
        runner.run();
        runner.assertAllFlowFilesTransferred("Failure", 1);
        MockFlowFile failed = runner.getFlowFilesForRelationship("Failure").get(0);
        runner.clearTransferState();

        runner.enqueue(failed);
        runner.run();
        runner.assertAllFlowFilesTransferred("Original", 1);
        MockFlowFile sent = runner.getFlowFilesForRelationship("Original").get(0);
        sent.assertAttributeEquals("invokehttp.status.code", "207");
        if (!sent.getAttribute("gateway.receipt").contains(failed.getAttribute("uuid"))) {
            throw new AssertionError("the receipt does not name the flow file: " + sent.getAttributes());
        }
        System.exit(0); // the HTTP client's idle threads would linger
    }
}
