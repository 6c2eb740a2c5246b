package main

import (
	"testing"

	"unitymux/internal/sim"
)

// A check that lets a failure through would make it count as a fast call.
func TestChecksPassOnlyTheRightReply(t *testing.T) {
	p := sim.Probe{Tag: "tag7q", Bytes: 5}
	all := func(reply []byte) error { return holdsAll(reply, p) }
	preview := func(reply []byte) error { return holdsPreview(reply, p) }
	for _, c := range []struct {
		name  string
		check func([]byte) error
		reply string
		pass  bool
	}{
		{"whole", all, `{"echo":"tag7qxxxxx"}`, true},
		{"empty", all, ``, false},
		{"cut short", all, `{"echo":"tag7qxxx`, false},
		{"too little padding", all, `{"echo":"tag7qxxxx","text":"xxxx"}`, false},
		{"another call's", all, `{"echo":"tag17qxxxxx"}`, false},
		{"preview", preview, `"{\"preview\":\"tag7qx\",\"size\":20}"`, true},
		{"preview of less", preview, `"{\"preview\":\"tag7qx\",\"size\":4}"`, false},
		{"another call's preview", preview, `"{\"preview\":\"tag8qx\",\"size\":20}"`, false},
		{"result", succeeded, `{"id":1,"result":{"content":[]}}`, true},
		{"tool's error", succeeded, `{"id":1,"result":{"content":[],"isError":true}}`, false},
		{"protocol error", succeeded, `{"id":1,"error":{"code":-32602}}`, false},
	} {
		if err := c.check([]byte(c.reply)); (err == nil) != c.pass {
			t.Errorf("%s: got %v, want pass = %v", c.name, err, c.pass)
		}
	}
}
