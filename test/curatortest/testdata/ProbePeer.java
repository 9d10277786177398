import java.nio.charset.StandardCharsets;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.x.discovery.ServiceInstance;
import org.apache.curator.x.discovery.details.JsonInstanceSerializer;

/** Touches each of Curator's jars. */
public class ProbePeer extends Peer {
    @Override
    protected Object handle(String command, String[] args) throws Exception {
        System.out.println("not an answer");
        return switch (command) {
            case "create" -> client.create().forPath(args[0], args[1].getBytes(StandardCharsets.UTF_8));
            case "get" -> new String(client.getData().forPath(args[0]), StandardCharsets.UTF_8);
            case "delete" -> {
                client.delete().forPath(args[0]);
                yield "deleted";
            }
            case "await" -> {
                new DistributedBarrier(client, args[0]).waitOnBarrier();
                yield "passed";
            }
            case "json" -> new String(
                    new JsonInstanceSerializer<>(Void.class).serialize(
                            ServiceInstance.<Void>builder().name(args[0]).build()),
                    StandardCharsets.UTF_8);
            default -> throw new IllegalArgumentException(command);
        };
    }
}
