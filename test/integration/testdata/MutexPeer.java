import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;

/** Curator's side of the mutex at /lock. */
public class MutexPeer extends Peer {
    private InterProcessMutex mutex;

    @Override
    protected Object handle(String command, String[] args) throws Exception {
        if (mutex == null) {
            mutex = new InterProcessMutex(client, "/lock");
        }
        return switch (command) {
            case "acquire" -> mutex.acquire(Long.parseLong(args[0]), TimeUnit.MILLISECONDS);
            case "release" -> {
                mutex.release();
                yield "released";
            }
            case "participants" -> String.join(" ", mutex.getParticipantNodes());
            default -> throw new IllegalArgumentException(command);
        };
    }
}
