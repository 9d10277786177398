// Package queue has a work queue that delivers each item at least once.
//
// Take claims an item, Ack removes it, and Nack or the consumer's death returns
// it. [Queue.Consume] does all three in a pool of workers. A write is applied
// exactly once, also when its reply is lost: an error means that it was not
// applied, unless it matches [ErrOutcomeUnknown].
//
// The znodes are those of Curator's SimpleDistributedQueue or, with
// [WithLockPath], of its DistributedQueue.
//
// ZooKeeper keeps everything in memory. Past a few hundred items a second, or
// items of a few kilobytes, use a message broker.
//
// # Cost
//
// Put takes one round trip. It takes two after a second with no put, and when the queue has room
// for fewer than 10,000 more items. Take and Ack take one each, Nack and Len two, and TakeBatch
// three. Take needs two more to read ahead, which it does for up to 32 items. With priorities or delays,
// or behind another's claim, it needs one more each time.
//
// A consumer lists the queue once and reuses the listing, so a take costs the same at any backlog. It
// lists again only if the queue has had new items. It follows the queue through a persistent watch while
// it waits, and with priorities or delays also while new items keep coming. Before ZooKeeper 3.6 it lists
// again after each change instead.
//
// Waiting consumers go in rotation, so a new item wakes one of them. If that one has not claimed it
// after 100 ms, another tries, and then twice as many after each further 100 ms. So a frozen
// consumer delays an item only briefly.
//
// # Attempts
//
// An item uses up an attempt when it reaches your code. The attempt is given back if the context ends
// between the claim and the delivery, or if the end of Consume's context cuts the function short. It is
// not if the process dies, the client is closed or the claim is lost. So let Consume return before you close the client.
//
// An item's attempts are its version, less the number of children that it has ever had. To give an
// attempt back, a consumer creates and deletes a child of the item in one transaction. Without
// permission for that, every claim uses up an attempt.
//
// # Permissions and quotas
//
// A consumer that waits creates the queue if it is missing. A claim rewrites its item, so that an
// earlier consumer cannot acknowledge it. Consumers therefore need permission to write. A dead
// letter gets its note only if the consumer may also read, write and delete in the dead-letter queue.
//
// A queue that has reached a hard count quota of ZooKeeper's cannot be drained, because a consumer
// must create a claim and a receipt before it can delete an item. Keep [WithMaxBacklog] below the
// quota. Leave room for claims, receipts, a node for each waiting consumer, and puts that
// overshoot.
//
// # Other nodes under the path
//
// A sequential child of another protocol, such as kazoo's "entry-100-0000000000" or a lock's
// ticket, makes a call that lists the queue fail with [ErrIncompatible]. Len always lists, a
// consumer lists before it waits or reports an empty queue, and Put lists when no Go client has
// used the queue for a while. A child counts as sequential if its name ends in ten digits, and that
// number is below the count of children that the path has ever had. Other children are passed over.
//
// A node with several items, from Curator's putMulti, is first split in place into nodes whose
// names end in ".00", ".01" and so on.
package queue
