package wire

import (
	"bufio"
	"net"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkdocent/docent/internal/chans"
)

// A codec is the socket that the driver sees. The driver's faults lie in how
// it meets failure, so it is shown none: every write succeeds and every request
// is answered, if need be by a made-up reply, down to its closing one. That
// leaves it the encoding, the decoding and the pings.
//
// This rests on habits that the driver does not document. Check them before you upgrade it:
//
//   - It passes each frame to Write whole, from one goroutine, and the first is its handshake.
//   - It numbers its requests upwards from 1, and matches replies by number and not by order.
//   - It reads from one goroutine, and returns from a call without decoding a reply that has an error code.
//   - It pings at a third of the timeout in the handshake's reply, and times out only by the socket's deadlines.
//   - It dials again only after the socket has failed.
type codec struct {
	net.Conn // for its addresses

	conn    *Conn
	driver  *zk.Conn
	stopped <-chan zk.Event // closed when the driver's goroutines have ended
	refused chans.Bell      // a call was queued on the ended connection

	// Used by submit and by the driver's send loop, in turn.
	greeted  bool
	encoding atomic.Pointer[Call]
	encoded  chan struct{}

	// Used by the driver's receive loop.
	reader *bufio.Reader // nil once the connection has ended
	buf    []byte
	unread []byte
}

func startCodec(c *Conn) (err error) {
	timeout := c.config.Session.Timeout
	// The driver pings at a third of the timeout that it is told. Pings at an
	// eighth keep a recent request at hand for the proof.
	told := max(timeout*3/8, 3*time.Millisecond)
	c.codec = &codec{
		Conn:    c.socket,
		conn:    c,
		refused: chans.NewBell(),
		encoded: make(chan struct{}, 1),
		reader:  bufio.NewReaderSize(&c.watchdog, 64<<10),
		unread:  encodeFrame(int32(0), milliseconds(told), c.config.Session.ID, []byte{}),
	}
	const headroom = 1024 // The driver's encoder can panic near the end of its buffer.
	c.codec.driver, c.codec.stopped, err = zk.Connect([]string{"codec"}, told,
		zk.WithDialer(func(string, string, time.Duration) (net.Conn, error) { return c.codec, nil }),
		zk.WithHostProvider(oneHost{}),
		zk.WithLogger(noLog{}),
		zk.WithMaxConnBufferSize(c.config.MaxRequestSize+headroom),
	)
	return err
}

// submit returns once the driver has encoded the call's request. Calls to it do not
// overlap, which is how Write knows whose frame it is given.
func (d *codec) submit(call *Call) {
	req := call.request
	call.request = nil
	d.encoding.Store(call)
	d.conn.workers.Go(func() {
		err := req.invoke(d.driver, &call.reply)
		if !call.framed { // The driver has refused the arguments.
			call.err = err
			d.encoded <- struct{}{}
		}
		call.decoded(err)
		close(call.done)
	})
	<-d.encoded
	d.encoding.Store(nil) // Otherwise an idle connection would keep its last reply.
}

// stop ends the driver, when the connection has ended and no call is left.
func (d *codec) stop() {
	d.driver.Close()
	for range d.stopped {
	}
}

// Write takes one whole frame from the driver.
func (d *codec) Write(frame []byte) (int, error) {
	switch call := d.encoding.Load(); {
	case !d.greeted: // This is the driver's handshake. The real one has been made already.
		d.greeted = true
	case int32At(frame, 4) == xidPing, call == nil: // This is a ping, or the driver's closing request.
		d.conn.enqueue(&Call{priority: immediate}, frame)
		d.conn.unsent.Ring()
	default:
		call.framed = true
		d.conn.enqueue(call, frame)
		d.encoded <- struct{}{}
	}
	return len(frame), nil
}

// Read gives the driver its replies. It is the connection's read loop.
func (d *codec) Read(p []byte) (int, error) {
	for len(d.unread) == 0 {
		if d.reader != nil {
			d.unread = d.readFromServer()
		} else if call := d.conn.failOldest(); call == nil {
			<-d.refused
		} else if call.onReply == nil && call.xid >= 0 { // The driver is waiting for this one.
			d.unread = emptyReply(call.xid)
		}
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

// readFromServer reuses the buffer of the last frame, so the driver must have read all of that.
func (d *codec) readFromServer() []byte {
	if cap(d.buf) > idleBuffer && d.conn.idle() {
		d.buf, d.unread = nil, nil
	}
	frame, whole, err := d.readFrame()
	if err == nil {
		d.buf = frame
		frame, err = d.conn.receive(frame, whole)
	} else if frame != nil {
		d.conn.cutShort(frame)
	}
	if err != nil {
		d.reader = nil
		d.conn.end(err)
		return nil
	}
	return frame
}

func (d *codec) readFrame() (frame []byte, whole bool, err error) {
	length, err := d.reader.Peek(lengthSize)
	if err != nil {
		return nil, false, err
	}
	d.conn.watchdog.expect(frameSize(length) - d.reader.Buffered())
	return readReply(d.reader, d.buf, maxReplySize)
}

// emptyReply makes the driver return from a call without decoding anything.
func emptyReply(xid int32) []byte {
	return encodeFrame(xid, int64(0), int32(codeConnectionLoss))
}

func (*codec) Close() error                     { return nil }
func (*codec) SetReadDeadline(time.Time) error  { return nil }
func (*codec) SetWriteDeadline(time.Time) error { return nil }

// oneHost keeps the driver from resolving names. It is asked only once, since
// the driver never sees its socket fail.
type oneHost struct{}

func (oneHost) Init([]string) error  { return nil }
func (oneHost) Len() int             { return 1 }
func (oneHost) Next() (string, bool) { return "codec", false }
func (oneHost) Connected()           {}

type noLog struct{}

func (noLog) Printf(string, ...any) {}
