import org.apache.curator.framework.recipes.atomic.DistributedAtomicInteger;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.shared.SharedCount;
import org.apache.curator.retry.RetryForever;

/** Curator's side of the counters at /long and /int. */
public class CounterPeer extends Peer {
    @Override
    protected Object handle(String command, String[] args) throws Exception {
        var wide = new DistributedAtomicLong(client, "/long", new RetryForever(1));
        return switch (command) {
            case "get" -> wide.get().postValue();
            case "add" -> wide.add(Long.parseLong(args[0])).postValue();
            case "increment" -> {
                for (int left = Integer.parseInt(args[0]); left > 0; ) {
                    left -= wide.increment().succeeded() ? 1 : 0;
                }
                yield "done";
            }
            case "add-int" -> new DistributedAtomicInteger(client, "/int", new RetryForever(1))
                    .add(Integer.parseInt(args[0])).postValue();
            case "swap-shared" -> {
                try (var shared = new SharedCount(client, "/int", 99)) {
                    shared.start();
                    int old = shared.getCount();
                    shared.setCount(Integer.parseInt(args[0]));
                    yield old;
                }
            }
            default -> throw new IllegalArgumentException(command);
        };
    }
}
