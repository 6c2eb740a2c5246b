package isuzuhttp

import (
	"net"
	"sync"
	"time"
)

// A burst is burstCalls tool calls or more, each within burstGap of the last.
const (
	burstCalls = 8
	burstGap   = 20 * time.Millisecond
)

// A burst has the next call's connection dialled while the last call's result is on its way,
// since dialling is a fifth of all that we add to a small call. The connection still carries one request.
type burst struct {
	mu     sync.Mutex
	calls  int
	last   time.Time
	spare  net.Conn
	expiry *time.Timer
}

// take counts a call, and returns the connection that was dialled for it, or nil.
func (b *burst) take() (spare net.Conn, ongoing bool) {
	b.mu.Lock()
	now := time.Now()
	if b.calls++; now.Sub(b.last) > burstGap {
		b.calls = 1
	}
	spare, ongoing = b.spare, b.calls >= burstCalls
	b.spare, b.last = nil, now
	b.mu.Unlock()

	// A server that stops writes an empty reply to it, after which a request would count as lost.
	if spare != nil && !untouched(spare) {
		_ = spare.Close()
		return nil, false
	}
	return spare, ongoing
}

func untouched(conn net.Conn) (quiet bool) {
	raw, err := conn.(*net.TCPConn).SyscallConn()
	return err == nil && raw.Control(func(socket uintptr) { quiet = silent(socket) }) == nil && quiet
}

// offer keeps a connection for the next call, if that comes soon.
func (b *burst) offer(conn net.Conn) {
	b.replace(conn)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.expiry == nil {
		b.expiry = time.AfterFunc(burstGap, func() { b.replace(nil) })
	}
	b.expiry.Reset(burstGap)
}

func (b *burst) replace(conn net.Conn) {
	b.mu.Lock()
	old := b.spare
	b.spare = conn
	b.mu.Unlock()
	if old != nil {
		_ = old.Close()
	}
}
