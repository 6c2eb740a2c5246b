package gateway_test

import (
	"context"
	"os"
	"testing"
	"time"

	"unitymux/internal/editor"
	"unitymux/internal/rawjson"
	"unitymux/internal/service"
	"unitymux/internal/sim"
	"unitymux/internal/sim/fleet"
)

func TestAReadThatOutlastsItsHoldIsStillSentAgain(t *testing.T) {
	const patience = time.Second
	f := newFixture(t, nil)
	game := f.openHTTP("Game")
	f.ok(f.submit(game.Read(tag("warm")))())
	f.ok(f.submit(game.Read(sim.Probe{Tag: "slow", Takes: patience, Fault: sim.DropReply}), hold(patience))())
	f.ran(game, "slow slow")
}

// in makes a call in a session that remembers what it has not seen.
func (f fixture) in(session *service.Session, inv sim.Invocation, options ...option) (service.Reply, error) {
	return session.Submit(context.Background(), f.Service, newCall(inv, options...), nil)()
}

func TestVerifyIsNeverTakenForARetry(t *testing.T) {
	f := newFixture(t, nil)
	game, session := f.openHTTP("Game"), service.NewSession(service.Scope{})
	verify := func(c *service.Call) { c.Kind = service.KindVerify }
	f.ok(f.job(f.ok(f.in(session, invoke("", ""), verify, noWait)).Job))
	game.Project().Edit(sim.Code{Errors: []editor.CompileError{{File: "Assets/A.cs", Line: 1, Message: "; expected"}}})
	if report := f.ok(f.in(session, invoke("", ""), verify)).Body; string(rawjson.Find(report, "passed")) != "false" {
		t.Errorf("after a script was broken, verify gave %s", report)
	}
}

func TestAWriteThatNeverRanDoesNotHideTheOneBefore(t *testing.T) {
	f := newFixture(t, nil)
	game, session := f.openHTTP("Game"), service.NewSession(service.Scope{})
	release := f.block(game)
	job := f.ok(f.in(session, game.Write(tag("build")), runFor(time.Millisecond)))
	f.fails(editor.CodeTimeout, editor.NotExecuted)(f.in(session, game.Write(tag("next")), hold(time.Millisecond)))
	release()
	if retry := f.ok(f.in(session, game.Write(tag("build")))); retry.Job != job.Job {
		t.Errorf("the retry is call %s, want %s", retry.Job, job.Job)
	}
	f.ran(game, "build")
}

func TestAnUnseenWriteDoesNotMakeReadsNeedTheLedger(t *testing.T) {
	f := newFixture(t, nil)
	game, session := f.openHTTP("Game"), service.NewSession(service.Scope{})
	release := f.block(game)
	job := f.ok(f.in(session, game.Write(tag("build")), noWait))
	release()
	f.ok(f.job(job.Job))
	f.Stop()
	dir := f.Home.Path("ledger")
	if err := os.RemoveAll(dir); err != nil || os.WriteFile(dir, nil, 0o600) != nil {
		t.Fatal(err)
	}
	f.Restart(fleet.Wires()...)
	f.ok(f.in(session, game.Read(tag("read"))))
	f.fails(editor.CodeLedgerFailed, editor.NotExecuted)(f.in(session, game.Write(tag("build"))))
}

func TestALeaseIsRenewedWhileItsHolderIsBusy(t *testing.T) {
	f := newFixture(t, nil)
	game := f.openHTTP("Game")
	request := service.LeaseRequest{Scope: service.Scope{Session: "A"}, Hold: time.Millisecond}
	first, err := f.Service.Lease(context.Background(), request)
	if err != nil {
		t.Fatal(err)
	}
	f.block(game)
	f.ok(f.submit(game.Write(tag("build")), as("A"), runFor(time.Millisecond))())
	request.For = service.MaxLease
	if again, err := f.Service.Lease(context.Background(), request); err != nil || again.Token != first.Token || !again.Expires.After(first.Expires) {
		t.Errorf("renewing %+v gives %+v, %v", first, again, err)
	}
}
