package wire

import (
	"math"
	"time"
)

const (
	// slowestLink is the speed, in bytes a second, that a link is taken to have until
	// it has shown more: 1 Mbit/s.
	slowestLink = 125_000

	// largestWindow fills a gigabit link with a round trip of a quarter of a second.
	largestWindow = 32 << 20

	// smallReply is about the size of a reply that has no data and no listing.
	smallReply = 100
)

// A readKind is a kind of request whose reply can have any size.
type readKind uint8

const (
	notARead readKind = iota
	dataRead
	listRead
)

// ReplySizes is how large a connection expects the replies to reads to be. The zero value
// knows nothing.
type ReplySizes struct {
	usual [listRead + 1]int // by kind

	// undelivered is the largest that reads have been, on average, in a multi-read whose reply
	// never arrived whole. Small nodes do not make it fade, or a series of reads that is started
	// again would walk into the same reply each time.
	undelivered int
}

// A window bounds the bytes that a connection has in flight, requests and replies
// together. A server answers in order, so a renewal waits for all of them.
//
// The bound is what the connection has moved in the last T/32. On a full link that is a
// delay of T/32. On a link with room to spare, more is moved with each round trip, and the
// bound grows until the link is full. Conn.mu guards it.
type window struct {
	period time.Duration // T/32, and a second at most
	least  int           // is allowed in any case, so that a connection can get going

	moved   float64 // in about the last period; older bytes fade out
	movedAt time.Time

	// The size of a reply is not known before it comes. So each read in flight counts as
	// much as the largest of the last few replies of its kind.
	replySizes ReplySizes

	calls, bytes int               // in flight, without the replies to reads
	reads        [listRead + 1]int // how many of each kind are in flight
}

func newWindow(timeout time.Duration, known ReplySizes) window {
	w := window{period: min(timeout/32, time.Second), replySizes: known, movedAt: time.Now()}
	w.least = int(2 * w.period.Seconds() * slowestLink)
	if known == (ReplySizes{}) {
		const firstReads = 8
		w.replySizes.usual[dataRead], w.replySizes.usual[listRead] = w.least/firstReads, w.least/firstReads
	}
	return w
}

// admits reports whether calls may be sent now. Calls of any size may go when nothing else is in flight.
func (w *window) admits(calls []*Call, priority Priority, now time.Time) bool {
	if w.calls == 0 {
		return true
	}
	size := 0
	for _, call := range calls {
		size += w.cost(call)
	}
	return size <= w.room(priority, now)
}

// room returns how many more bytes may be in flight. Calls that go ahead of the others have some
// room of their own.
func (w *window) room(priority Priority, now time.Time) int {
	room := max(w.least, min(w.least+int(w.movedBy(now)), largestWindow)) - w.inFlight()
	if priority == Ahead {
		room += w.least
	}
	return room
}

// inFlight returns the bytes of the unanswered calls, with the replies that they are expected to get.
func (w *window) inFlight() int {
	size := w.bytes
	for kind, n := range w.reads {
		size += n * w.replySizes.usual[kind]
	}
	return size
}

// cost returns what a call adds to inFlight.
func (w *window) cost(call *Call) int {
	return call.size + smallReply + call.reads()*w.replySizes.usual[call.read]
}

// timeFor returns how long that many bytes need at the link's recent pace, or at the slowest link's.
func (w *window) timeFor(size int, now time.Time) time.Duration {
	perSecond := max(w.movedBy(now)/w.period.Seconds(), slowestLink)
	return time.Duration(float64(size) / perSecond * float64(time.Second))
}

func (w *window) movedBy(now time.Time) float64 {
	return w.moved * math.Exp(-float64(now.Sub(w.movedAt))/float64(max(w.period, 1)))
}

func (w *window) sent(call *Call) {
	w.calls++
	w.bytes += call.size + smallReply
	w.reads[call.read] += call.reads()
}

func (w *window) answered(call *Call, replySize int, now time.Time) {
	w.calls--
	w.bytes -= call.size + smallReply
	w.reads[call.read] -= call.reads()
	w.moved, w.movedAt = w.movedBy(now)+float64(call.size+replySize), now
	w.learn(call, replySize)
}

// learn takes a multi-read for that many replies of its average size.
func (w *window) learn(call *Call, replySize int) {
	if call.read == notARead {
		return
	}
	size, average := &w.replySizes.usual[call.read], replySize/call.reads()
	for range call.reads() {
		*size = max(average, *size/4*3)
	}
}

// cutShort learns from a reply that did not arrive whole.
func (w *window) cutShort(call *Call, replySize int) {
	w.learn(call, replySize)
	if call.batch > 0 {
		w.replySizes.undelivered = max(w.replySizes.undelivered, replySize/call.batch)
	}
}

// batchSize returns how many reads of a kind make a reply of about that many bytes.
func (w *window) batchSize(kind readKind, replySize int) int {
	return replySize / max(w.replySizes.usual[kind], w.replySizes.undelivered, 1)
}
