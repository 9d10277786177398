import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.framework.recipes.barriers.DistributedDoubleBarrier;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMultiLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.framework.recipes.queue.DistributedQueue;
import org.apache.curator.framework.recipes.queue.QueueBuilder;
import org.apache.curator.framework.recipes.queue.QueueConsumer;
import org.apache.curator.framework.recipes.queue.QueueSerializer;
import org.apache.curator.framework.recipes.queue.SimpleDistributedQueue;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.BoundedExponentialBackoffRetry;
import org.apache.curator.retry.RetryOneTime;

/** Curator's side of each race. A command is: name, servers, clients, workers, items, milliseconds. */
public class BenchPeer extends Peer {
    private static final String PATH = "/race";

    private final ExecutorService threads = Executors.newCachedThreadPool();

    /** One worker's operation, which returns false when there is no more to do. */
    private interface Step extends Callable<Boolean> {}

    private interface StepFactory {
        Step on(CuratorFramework client);
    }

    @Override
    protected Object handle(String command, String[] args) throws Exception {
        List<CuratorFramework> clients = new ArrayList<>();
        for (int i = Integer.parseInt(args[1]); i > 0; i--) {
            CuratorFramework c = CuratorFrameworkFactory.builder()
                    .connectString(args[0]).ensembleTracker(false).retryPolicy(new RetryOneTime(100)).build();
            c.start();
            c.checkExists().forPath(PATH);
            clients.add(c);
        }
        int workers = Integer.parseInt(args[2]), items = Integer.parseInt(args[3]);
        long millis = Long.parseLong(args[4]);
        try {
            return switch (command) {
                case "lock" -> race(clients, workers, millis, c -> cycle(new InterProcessMutex(c, PATH)));
                case "read" -> race(clients, workers, millis, c -> cycle(new InterProcessReadWriteLock(c, PATH).readLock()));
                case "write" -> race(clients, workers, millis, c -> cycle(new InterProcessReadWriteLock(c, PATH).writeLock()));
                case "multi" -> race(clients, workers, millis, c -> multiCycle(c, items));
                case "key" -> race(clients, workers, millis, BenchPeer::freshKey);
                case "own" -> race(clients, workers, millis, c -> cycle(new InterProcessMutex(c, PATH + "/" + UUID.randomUUID())));
                case "collide" -> race(clients, workers, millis, c -> anyKey(c, items));
                case "permit" -> race(clients, workers, millis, c -> permitCycle(c, items));
                case "lead" -> race(clients, workers, millis, BenchPeer::lead);
                case "barrier" -> race(clients, workers, millis, BenchPeer::barrierCycle);
                case "rounds" -> race(clients, workers, millis, c -> rounds(c, workers, items));
                case "add" -> race(clients, workers, millis, BenchPeer::add);
                case "poll" -> race(clients, workers, millis, BenchPeer::poll);
                case "consume" -> consume(clients, items, millis);
                case "first" -> firstAcquire(clients.get(0), millis);
                default -> throw new IllegalArgumentException(command);
            };
        } finally {
            for (Future<Object> closed : threads.invokeAll(clients.stream().map(c -> Executors.callable(c::close)).toList())) {
                closed.get();
            }
        }
    }

    private static Step cycle(InterProcessLock lock) {
        return () -> {
            lock.acquire();
            lock.release();
            return true;
        };
    }

    private static Step multiCycle(CuratorFramework client, int paths) {
        return cycle(new InterProcessMultiLock(client, IntStream.range(0, paths).mapToObj(i -> PATH + "/" + i).toList()));
    }

    private static Step freshKey(CuratorFramework client) {
        return () -> cycle(new InterProcessMutex(client, PATH + "/" + UUID.randomUUID())).call();
    }

    private static Step anyKey(CuratorFramework client, int keys) {
        return () -> cycle(new InterProcessMutex(client, PATH + "/" + ThreadLocalRandom.current().nextInt(keys))).call();
    }

    private static Step permitCycle(CuratorFramework client, int permits) {
        InterProcessSemaphoreV2 semaphore = new InterProcessSemaphoreV2(client, PATH, permits);
        return () -> {
            semaphore.acquire().close();
            return true;
        };
    }

    private static Step lead(CuratorFramework client) {
        return () -> {
            try (LeaderLatch latch = new LeaderLatch(client, PATH)) {
                latch.start();
                latch.await();
            }
            return true;
        };
    }

    private static Step barrierCycle(CuratorFramework client) {
        DistributedBarrier barrier = new DistributedBarrier(client, PATH + "/barrier");
        return () -> {
            barrier.setBarrier();
            barrier.removeBarrier();
            barrier.waitOnBarrier();
            return true;
        };
    }

    private static Step rounds(CuratorFramework client, int members, int rounds) {
        AtomicInteger round = new AtomicInteger();
        return () -> {
            if (round.incrementAndGet() > rounds) {
                return false;
            }
            DistributedDoubleBarrier barrier = new DistributedDoubleBarrier(client, PATH + "/" + round, members);
            if (!barrier.enter(30, TimeUnit.SECONDS) || !barrier.leave(30, TimeUnit.SECONDS)) {
                throw new IllegalStateException("round " + round + " is stuck");
            }
            return true;
        };
    }

    private static Step add(CuratorFramework client) {
        DistributedAtomicLong counter = new DistributedAtomicLong(client, PATH, new BoundedExponentialBackoffRetry(5, 200, 29));
        return () -> {
            while (!counter.increment().succeeded()) {}
            return true;
        };
    }

    private static Step poll(CuratorFramework client) {
        SimpleDistributedQueue queue = new SimpleDistributedQueue(client, PATH);
        return () -> queue.poll() != null;
    }

    private double race(List<CuratorFramework> clients, int workers, long millis, StepFactory factory) throws Exception {
        long start = System.nanoTime(), end = start + TimeUnit.MILLISECONDS.toNanos(millis);
        List<Callable<Integer>> tasks = new ArrayList<>();
        for (int i = 0; i < workers; i++) {
            Step step = factory.on(clients.get(i % clients.size()));
            tasks.add(() -> {
                int done = 0;
                while (System.nanoTime() < end && step.call()) {
                    done++;
                }
                return done;
            });
        }
        long done = 0;
        for (Future<Integer> task : threads.invokeAll(tasks)) {
            done += task.get();
        }
        return perSecond(done, start);
    }

    private static double consume(List<CuratorFramework> clients, int items, long millis) throws Exception {
        CountDownLatch left = new CountDownLatch(items);
        QueueConsumer<byte[]> consumer = new QueueConsumer<>() {
            public void consumeMessage(byte[] item) { left.countDown(); }
            public void stateChanged(CuratorFramework client, ConnectionState state) {}
        };
        QueueSerializer<byte[]> raw = new QueueSerializer<>() {
            public byte[] serialize(byte[] item) { return item; }
            public byte[] deserialize(byte[] item) { return item; }
        };
        List<DistributedQueue<byte[]>> queues = new ArrayList<>();
        long start = System.nanoTime();
        for (CuratorFramework client : clients) {
            DistributedQueue<byte[]> queue = QueueBuilder.builder(client, consumer, raw, PATH).lockPath("/claims").buildQueue();
            queue.start();
            queues.add(queue);
        }
        left.await(millis, TimeUnit.MILLISECONDS);
        double rate = perSecond(items - left.getCount(), start);
        for (DistributedQueue<byte[]> queue : queues) {
            queue.close();
        }
        return rate;
    }

    private static double firstAcquire(CuratorFramework client, long idleMillis) throws Exception {
        InterProcessMutex mutex = new InterProcessMutex(client, PATH);
        Thread.sleep(idleMillis);
        long start = System.nanoTime();
        mutex.acquire();
        return perSecond(1, start);
    }

    private static double perSecond(long done, long start) {
        return done * 1e9 / (System.nanoTime() - start);
    }
}
