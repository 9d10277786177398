import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.framework.recipes.barriers.DistributedDoubleBarrier;

/** Curator's side of the barrier at /gate, and of one double barrier at a time. */
public class BarrierPeer extends Peer {
    private DistributedDoubleBarrier member;

    @Override
    protected Object handle(String command, String[] args) throws Exception {
        DistributedBarrier gate = new DistributedBarrier(client, "/gate");
        switch (command) {
            case "set" -> gate.setBarrier();
            case "remove" -> gate.removeBarrier();
            case "wait" -> {
                return gate.waitOnBarrier(Long.parseLong(args[0]), TimeUnit.MILLISECONDS);
            }
            case "enter" -> {
                member = new DistributedDoubleBarrier(client, args[0], Integer.parseInt(args[1]));
                member.enter();
            }
            case "leave" -> member.leave();
            default -> throw new IllegalArgumentException(command);
        }
        return "done";
    }
}
