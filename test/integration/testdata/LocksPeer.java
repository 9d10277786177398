import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMultiLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.framework.recipes.locks.Lease;
import org.apache.curator.framework.recipes.locks.Revoker;

/** Curator's side of a read-write lock, a multi-lock, a revocable mutex and a semaphore. */
public class LocksPeer extends Peer {
    private final Map<String, InterProcessLock> locks = new HashMap<>();
    private final CountDownLatch revoked = new CountDownLatch(1);
    private final Deque<Lease> leases = new ArrayDeque<>();
    private InterProcessMutex revocable;
    private InterProcessSemaphoreV2 semaphore;

    private void setUp() {
        InterProcessReadWriteLock rw = new InterProcessReadWriteLock(client, "/rw");
        revocable = new InterProcessMutex(client, "/revocable");
        revocable.makeRevocable(lock -> revoked.countDown());
        semaphore = new InterProcessSemaphoreV2(client, "/pool", 2);
        locks.put("read", rw.readLock());
        locks.put("write", rw.writeLock());
        locks.put("multi", new InterProcessMultiLock(client, List.of("/a", "/b")));
        locks.put("revocable", revocable);
    }

    @Override
    protected Object handle(String command, String[] args) throws Exception {
        if (locks.isEmpty()) {
            setUp();
        }
        switch (command) {
            case "acquire":
                return locks.get(args[0]).acquire(Long.parseLong(args[1]), TimeUnit.MILLISECONDS);
            case "release":
                locks.get(args[0]).release();
                return "released";
            case "lease":
                Lease lease = semaphore.acquire(Long.parseLong(args[0]), TimeUnit.MILLISECONDS);
                return lease != null && leases.add(lease);
            case "return":
                leases.remove().close();
                return "returned";
            case "revoke":
                Revoker.attemptRevoke(client, revocable.getParticipantNodes().iterator().next());
                return "asked";
            case "revoked":
                return revoked.await(20, TimeUnit.SECONDS);
            default:
                throw new IllegalArgumentException(command);
        }
    }
}
