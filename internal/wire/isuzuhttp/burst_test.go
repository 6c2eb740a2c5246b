package isuzuhttp

import (
	"io"
	"net"
	"testing"
	"time"
)

// A connection that the server has written to or closed would turn "not sent" into "unknown".
func TestASpareIsUsedOnlyWhileItIsUntouched(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	ours, err := net.Dial("tcp4", listener.Addr().String())
	check(t, err)
	theirs, err := listener.Accept()
	check(t, err)
	defer theirs.Close()

	b := burst{spare: ours}
	if spare, ongoing := b.take(); spare != ours || ongoing {
		t.Fatalf("a first call gets %v, and is in a burst: %v", spare, ongoing)
	}
	_, err = io.WriteString(theirs, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
	check(t, err)
	eventually(t, "the reply to arrive", func() bool { return !untouched(ours) })
	b.spare, b.calls, b.last = ours, burstCalls, time.Now().Add(time.Hour)
	if spare, _ := b.take(); spare != nil {
		t.Error("a connection to a server that has stopped was handed out")
	}
}

func TestASpareThatNoCallTakesIsClosed(t *testing.T) {
	t.Parallel()
	ours, theirs := net.Pipe()
	new(burst).offer(ours)
	if _, err := theirs.Read(make([]byte, 1)); err != io.EOF { //nolint:errorlint // A reader returns EOF itself.
		t.Errorf("the server's end reads %v", err)
	}
}
