import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.queue.*;
import org.apache.curator.framework.state.ConnectionState;

/** Curator's side of the queues at /simple, /plain, /priority and /delay. */
public class QueuePeer extends Peer implements QueueSerializer<String>, QueueConsumer<String> {
    private final BlockingQueue<String> delivered = new LinkedBlockingQueue<>();
    private final Semaphore finishes = new Semaphore(0);
    private QueueBase<String> consumer;

    @Override
    protected Object handle(String command, String[] args) throws Exception {
        switch (command) {
            case "offer" -> new SimpleDistributedQueue(client, "/simple").offer(serialize(args[0]));
            case "take" -> {
                return deserialize(new SimpleDistributedQueue(client, "/simple").take());
            }
            case "put" -> {
                try (var queue = started(builder("plain", null).buildQueue())) {
                    queue.putMulti(new ArrayDeque<>(List.of(args))::poll);
                }
            }
            case "put-priority" -> {
                try (var queue = started(builder("priority", null).buildPriorityQueue(0))) {
                    queue.put(args[1], Integer.parseInt(args[0]));
                }
            }
            case "put-at" -> {
                try (var queue = started(builder("delay", null).buildDelayQueue())) {
                    queue.put(args[1], Long.parseLong(args[0]));
                }
            }
            case "consume" -> {
                var builder = builder(args[0], this);
                consumer = started(switch (args[0]) {
                    case "priority" -> builder.buildPriorityQueue(0);
                    case "delay" -> builder.buildDelayQueue();
                    default -> builder.buildQueue();
                });
            }
            case "next" -> {
                return delivered.take();
            }
            case "finish" -> finishes.release();
            case "stop" -> consumer.close();
            default -> throw new IllegalArgumentException(command);
        }
        return "done";
    }

    private QueueBuilder<String> builder(String name, QueueConsumer<String> consumer) {
        return QueueBuilder.builder(client, consumer, this, "/" + name).lockPath("/locks/" + name).putInBackground(false);
    }

    private static <Q extends QueueBase<String>> Q started(Q queue) throws Exception {
        queue.start();
        return queue;
    }

    /** Keeps the item's lock until the test says "finish". */
    @Override
    public void consumeMessage(String item) throws InterruptedException {
        delivered.put(item);
        finishes.acquire();
    }

    @Override
    public void stateChanged(CuratorFramework client, ConnectionState state) {}

    @Override
    public byte[] serialize(String item) {
        return item.getBytes(UTF_8);
    }

    @Override
    public String deserialize(byte[] bytes) {
        return new String(bytes, UTF_8);
    }
}
