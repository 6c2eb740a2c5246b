package daemon

import "slices"

// socketRoom is what an empty socket takes without blocking. The smallest is macOS's Unix socket, with 8 KiB.
const socketRoom = 4 << 10

// A link is a client's connection to one daemon. A daemon that has frozen stops reading, and a
// write to it would hold its caller past any deadline. So a caller writes only what cannot block,
// and leaves the rest to a goroutine. The client's lock guards the fields.
type link struct {
	*conn
	pid int

	outbox   []frame // the daemon has seen nothing of these
	flushing bool
	// unread means that the socket may still hold frames, up to that of the request numbered last.
	unread bool
	last   uint32
}

// heard notes that the daemon has spoken of a request, and so has read it and all before it.
func (l *link) heard(number uint32) { l.unread = l.unread && number != l.last }

// recall drops a request's frames that have not begun to be written.
func (l *link) recall(number uint32) {
	l.outbox = slices.DeleteFunc(l.outbox, func(f frame) bool { return f.number == number })
}

// postLocked sends frames after all earlier ones, without blocking. If a write fails, so does the next read.
func (c *Client) postLocked(frames ...frame) {
	l, size := c.link, 0
	for _, f := range frames {
		size += prefixSize + len(f.header) + len(f.payload)
	}
	if !l.flushing && !l.unread && size <= socketRoom {
		c.departLocked(frames)
		_ = l.write(frames...)
		return
	}
	if l.outbox = append(l.outbox, frames...); !l.flushing {
		l.flushing = true
		c.running.Go(func() { c.flush(l) })
	}
}

func (c *Client) flush(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.link == l && len(l.outbox) > 0 {
		frames := l.outbox
		l.outbox = nil
		c.departLocked(frames)
		c.mu.Unlock()
		_ = l.write(frames...)
		c.mu.Lock()
	}
	l.flushing = false
}

// departLocked records that the daemon may see these frames from now on.
func (c *Client) departLocked(frames []frame) {
	l := c.link
	for _, f := range frames {
		// An answer can cross its request's cancellation, so it does not prove that that was read.
		l.unread, l.last = true, 0
		if r := c.pending[f.number]; r != nil && f.kind != opCancel {
			r.tries++
			r.via, l.last = l, f.number
		}
	}
}
