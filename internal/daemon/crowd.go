package daemon

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
)

const maxConnections = 512

// A crowd bounds a listener's connections. Those that have not sent a whole request make room
// for newcomers, so neither a flood nor slow senders can keep an agent out.
type crowd struct {
	mu    sync.Mutex
	open  int
	quiet []net.Conn // the longest quiet first
}

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, c)
}

func (c *crowd) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	c.keepLocked(conn)
	if state == http.StateClosed || state == http.StateHijacked {
		c.open--
	} else {
		c.quiet = append(c.quiet, conn)
	}
	if state == http.StateNew {
		c.open++
	}
	full := state == http.StateNew && c.open > maxConnections
	c.mu.Unlock()
	if full {
		c.dropQuiet(1)
	}
}

// watch keeps a connection from the moment that its request has arrived whole.
func (c *crowd) watch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived := func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.keepLocked(r.Context().Value(connKey{}).(net.Conn))
		}
		if r.ContentLength == 0 {
			arrived()
			next.ServeHTTP(w, r)
			return
		}
		// The server needs its own request to keep its body.
		watched := *r
		watched.Body = &arrivingBody{r.Body, arrived}
		next.ServeHTTP(w, &watched)
	})
}

type arrivingBody struct {
	io.ReadCloser
	arrived func()
}

func (b *arrivingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		b.arrived()
	}
	return n, err
}

func (c *crowd) keepLocked(conn net.Conn) {
	if i := slices.Index(c.quiet, conn); i >= 0 {
		c.quiet = slices.Delete(c.quiet, i, i+1)
	}
}

func (c *crowd) dropQuiet(n int) {
	c.mu.Lock()
	n = min(n, len(c.quiet))
	dropped := slices.Clone(c.quiet[:n])
	c.quiet = slices.Delete(c.quiet, 0, n)
	c.mu.Unlock()
	for _, conn := range dropped {
		_ = conn.Close()
	}
}
