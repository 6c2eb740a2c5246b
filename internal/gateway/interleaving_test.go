package gateway_test

import (
	"testing"
	"time"

	"unitymux/internal/sim"
)

func TestAReadThatOutlastsItsHoldIsStillSentAgain(t *testing.T) {
	const patience = time.Second
	f := newFixture(t, nil)
	game := f.openHTTP("Game")
	f.ok(f.submit(game.Read(tag("warm")))())
	f.ok(f.submit(game.Read(sim.Probe{Tag: "slow", Takes: patience, Fault: sim.DropReply}), hold(patience))())
	f.ran(game, "slow slow")
}
