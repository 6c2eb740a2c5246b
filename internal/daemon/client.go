package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"unitymux/internal/config"
	"unitymux/internal/editor"
)

const (
	// maxTries stops a request that takes each daemon down with it.
	maxTries = 10
	// cancelWait is how long a cancelled request waits to hear whether it had been sent.
	cancelWait = 2 * time.Second
	// writeWait is how long a daemon may leave a request unread.
	writeWait = 10 * time.Second
)

// A Client reaches the daemon, and starts one when it is first needed. If the daemon dies or hands
// over, the client asks the next one again, in order; calls keep their ids, so none runs again.
type Client struct {
	home    config.Home
	passive bool // starts and replaces no daemon
	life    context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	// sending is held while frames are written, and keeps them in the order of their numbers.
	sending sync.Mutex

	mu      sync.Mutex
	conn    *conn
	active  bool // a goroutine is connecting or reading
	pending map[uint32]*request
	numbers uint32
}

// A request is pending until it has been answered or has failed.
type request struct {
	op      kind
	number  uint32
	began   time.Time
	payload []byte
	// header is told how long ago the request began, if an earlier daemon may have seen it, and otherwise 0.
	header func(lost time.Duration) any
	// note gets each note, and for a watch nil where some may have been missed. It runs under the client's lock.
	note func(header []byte)

	tries     int // guarded by the client's lock
	cancelled bool
	done      chan outcome
}

type outcome struct {
	frame
	err error
}

// NewClient costs nothing until the client is used.
func NewClient(home config.Home) *Client {
	c := &Client{home: home, pending: map[uint32]*request{}}
	c.life, c.close = context.WithCancel(context.Background())
	return c
}

// Close ends the client's sessions, and withdraws its calls that have not been sent and are not jobs.
func (c *Client) Close() {
	c.mu.Lock()
	c.close()
	if c.conn != nil {
		_ = c.conn.Close()
	}
	c.mu.Unlock()
	c.running.Wait()
}

// send returns without waiting for a daemon.
func (c *Client) send(r *request) {
	r.began, r.done = time.Now(), make(chan outcome, 1)
	c.sending.Lock()
	defer c.sending.Unlock()

	c.mu.Lock()
	c.numbers++
	r.number, c.pending[c.numbers] = c.numbers, r
	conn := c.conn
	switch {
	case conn != nil:
		r.tries++
	case c.life.Err() != nil:
		c.failLocked(r, errors.New("the client is closed"))
	case !c.active:
		c.active = true
		c.running.Go(c.run)
	}
	c.mu.Unlock()
	if conn != nil {
		deliver(conn, r.frame(false))
	}
}

// deliver writes frames. If that fails, so does the next read. A daemon that has frozen with its
// socket full is hung up on, or it would hold every caller past any deadline.
func deliver(conn *conn, frames ...frame) {
	_ = conn.SetWriteDeadline(time.Now().Add(writeWait))
	if err := conn.write(frames...); errors.Is(err, os.ErrDeadlineExceeded) {
		_ = conn.Close()
	}
}

func (r *request) frame(again bool) frame {
	var lost time.Duration
	if again {
		lost = max(1, time.Since(r.began))
	}
	return frame{kind: r.op, number: r.number, header: encode(r.header(lost)), payload: r.payload}
}

// run keeps a connection for as long as a daemon does, or a request needs one.
func (c *Client) run() {
	for again := true; again; {
		var start func(context.Context) error
		if !c.passive {
			start = func(ctx context.Context) error { return spawn(ctx, c.home, thisBuild().Executable, true) }
		}
		connected := time.Now()
		conn, a, err := connect(c.life, c.home, start)
		if err == nil {
			// The daemon may answer before all requests are out, and must then be read.
			var greeting sync.WaitGroup
			greeting.Go(func() { c.greet(conn, a) })
			err = c.receive(conn)
			_ = conn.Close()
			greeting.Wait()
		}
		if again = c.lose(err); again && time.Since(connected) < 5*time.Millisecond {
			time.Sleep(5 * time.Millisecond) // A dying daemon holds its lock a moment longer than its sockets.
		}
	}
}

// greet puts a new connection to use, and sends it all that is pending.
func (c *Client) greet(conn *conn, a address) {
	greeting := hello{Secret: a.Secret}
	if !c.passive {
		greeting.Build = new(thisBuild())
	}
	frames := []frame{{kind: opHello, header: encode(greeting)}}

	c.sending.Lock()
	defer c.sending.Unlock()
	c.mu.Lock()
	if c.conn = conn; c.life.Err() != nil {
		_ = conn.Close()
	}
	for _, number := range slices.Sorted(maps.Keys(c.pending)) {
		r := c.pending[number]
		frames = append(frames, r.frame(r.tries > 0))
		if r.tries++; r.op == opWatch && (r.tries > 1 || time.Since(r.began) > startWait) {
			r.note(nil)
		}
	}
	c.mu.Unlock()
	deliver(conn, frames...)
}

// receive returns the daemon's goodbye, or nil if the connection ended without one.
func (c *Client) receive(conn *conn) error {
	for {
		f, err := conn.read(maxFrame)
		if err != nil {
			return nil
		}
		if f.kind == kindGoodbye {
			var reason editor.Error
			return cmp.Or(json.Unmarshal(f.header, &reason), error(&reason))
		}
		c.mu.Lock()
		switch r := c.pending[f.number]; {
		case r == nil:
		case f.kind == kindAnswer:
			delete(c.pending, f.number)
			r.done <- outcome{frame: f}
		case f.kind == kindNote && r.note != nil:
			r.note(f.header)
		}
		c.mu.Unlock()
	}
}

// lose deals with the end of a connection, and reports whether to make another.
// A cause means that none should be tried until the next request.
func (c *Client) lose(cause error) (again bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conn, cause = nil, cmp.Or(cause, c.life.Err())
	_, goodbye := errors.AsType[*editor.Error](cause)
	for _, r := range c.pending {
		switch {
		case r.op == opWatch && c.life.Err() == nil && !r.cancelled:
			again = again || cause == nil
		case cause != nil:
			if goodbye && r.tries > 0 {
				r.tries-- // This daemon has said that it did not take it.
			}
			c.failLocked(r, cause)
		case r.cancelled || r.tries >= maxTries:
			c.failLocked(r, errors.New("the daemon ended before it answered; see "+c.home.LogFile()))
		default:
			again = true
		}
	}
	c.active = again
	return again
}

// failLocked ends a request that has no answer, if it is still pending.
func (c *Client) failLocked(r *request, cause error) {
	if c.pending[r.number] != r {
		return
	}
	delete(c.pending, r.number)
	failure, ours := errors.AsType[*editor.Error](cause)
	switch {
	case errors.Is(cause, ErrNotRunning):
		r.done <- outcome{err: cause}
		return
	case !ours:
		failure = editor.Refused(editor.CodeDaemonUnavailable, "The unitymux daemon cannot be used: %v.", cause)
	}
	if r.op == opSubmit && r.tries > 0 {
		failure = &editor.Error{Code: failure.Code, Outcome: editor.Unknown,
			Message: failure.Message + " The call had been handed to it, and may have run; `unitymux history` tells."}
	}
	r.done <- outcome{err: failure}
}

// await returns the request's answer. Limit, unless 0, is for a daemon that has frozen.
func (c *Client) await(ctx context.Context, r *request, limit time.Duration) outcome {
	var frozen <-chan time.Time
	if limit > 0 {
		timer := time.NewTimer(limit)
		defer timer.Stop()
		frozen = timer.C
	}
	cause := editor.Refused(editor.CodeCancelled, "The request was cancelled.")
	select {
	case o := <-r.done:
		return o
	case <-ctx.Done():
	case <-frozen:
		cause = editor.Refused(editor.CodeTimeout, "The unitymux daemon has not answered for %v; see %s.", limit.Round(time.Second), c.home.LogFile())
	}

	c.mu.Lock()
	r.cancelled = true
	conn := c.conn
	if conn == nil || r.tries == 0 {
		c.failLocked(r, cause)
	}
	c.mu.Unlock()
	if len(r.done) == 0 {
		go func() {
			c.sending.Lock()
			defer c.sending.Unlock()
			deliver(conn, frame{kind: opCancel, number: r.number})
		}()
	}
	select {
	case o := <-r.done:
		return o
	case <-time.After(cancelWait):
	}
	c.mu.Lock()
	c.failLocked(r, cause)
	c.mu.Unlock()
	return <-r.done
}
