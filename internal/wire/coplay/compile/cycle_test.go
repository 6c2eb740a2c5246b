package compile_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"unitymux/internal/editor"
	"unitymux/internal/rawjson"
	"unitymux/internal/rig"
	"unitymux/internal/service"
	"unitymux/internal/sim"
	simcoplay "unitymux/internal/sim/coplay"
	"unitymux/internal/verify"
	"unitymux/internal/wire/coplay/tcp"
	"unitymux/internal/wire/coplay/ws"
)

// onBothWires runs a test against a real daemon, with a simulated Editor named Game.
func onBothWires(t *testing.T, test func(*testing.T, *rig.Rig, *sim.Project)) {
	t.Parallel()
	for _, kind := range []struct {
		wire  editor.Wire
		start func(sim.Options) (*simcoplay.Editor, error)
	}{{ws.New(), simcoplay.StartWS}, {tcp.New(), simcoplay.StartTCP}} {
		t.Run(kind.wire.Info().Name, func(t *testing.T) {
			t.Parallel()
			r := rig.Start(t, rig.Options{Wires: []editor.Wire{kind.wire}})
			ed, err := kind.start(r.SimOptions("Game"))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(ed.Close)
			r.WaitFor("Game", editor.Healthy)
			test(t, r, ed.Project())
		})
	}
}

func TestCreateEditCompileAndTest(t *testing.T) {
	onBothWires(t, func(t *testing.T, r *rig.Rig, p *sim.Project) {
		call := func(tool, args, want string) json.RawMessage {
			t.Helper()
			reply, err := r.Call("Game", sim.Invocation{Tool: tool, Args: json.RawMessage(args)})
			got := string(reply.Body)
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, want) {
				t.Fatalf("%s gave %s, want %s", tool, got, want)
			}
			return reply.Body
		}
		const uri = `"uri":"Assets/AI/Enemy.cs"`
		call("create_script", `{"path":"Assets/AI/Enemy.cs","contents":"class Enemy\r\n{\r\n#error 未完😀\r\n}\r\n"}`, `"success":true`)
		call("refresh_unity", `{"compile":"request"}`, `"file":"Assets/AI/Enemy.cs","line":3`)

		sha := string(rawjson.Find(call("get_sha", `{`+uri+`}`, "sha256"), "data", "sha256"))
		edit := `{` + uri + `,"precondition_sha256":` + sha + `,"edits":[{"startLine":3,"startCol":1,"endLine":3,"endCol":12,"newText":"// a\n// b"}]}`
		call("apply_text_edits", edit, `"editsApplied":1`)
		call("apply_text_edits", edit, "(outcome: not_executed)")
		call("manage_script", `{"action":"read","name":"Enemy","path":"Assets/AI"}`, `{\r\n// a\r\n// b\r\n}`)

		p.Edit(sim.Code{Tests: []sim.Test{{Name: "Enemy.Moves"}}, CompileTime: 50 * time.Millisecond})
		call("run_tests", `{}`, `"passed":1`)
	})
}

func TestVerifyThroughTheDaemon(t *testing.T) {
	onBothWires(t, func(t *testing.T, r *rig.Rig, p *sim.Project) {
		verdict := func(code sim.Code) editor.Verdict {
			t.Helper()
			p.Edit(code)
			call := rig.NewCall("Game", sim.Invocation{Args: rawjson.Marshal(editor.VerifyOptions{Tests: true})})
			call.Kind = service.KindVerify
			reply, err := r.Service.Submit(t.Context(), call, nil)()
			var report verify.Report
			if err != nil || json.Unmarshal(reply.Body, &report) != nil || report.Projects[0].Verdict == nil {
				t.Fatalf("got %s and %v", reply.Body, err)
			}
			return *report.Projects[0].Verdict
		}

		errs := []editor.CompileError{{File: "Assets/A.cs", Line: 3, Column: 14, Message: "CS1002: ; expected"}}
		tests := []sim.Test{{Name: "A.Jumps"}, {Name: "A.Lands", Failure: "Expected 1"}}
		for _, c := range []struct {
			code sim.Code
			want editor.Verdict
		}{
			{sim.Code{Errors: errs, CompileDelay: 100 * time.Millisecond}, editor.Verdict{Errors: errs}},
			{sim.Code{Tests: tests}, editor.Verdict{Compiled: true, Tests: &editor.TestRun{
				Passed: 1, Failed: 1, Failures: []editor.TestFailure{{Name: "A.Lands", Message: "Expected 1"}},
			}}},
			{sim.Code{Tests: tests[:1], ReloadInTests: true, TestTime: 100 * time.Millisecond}, editor.Verdict{Compiled: true, Tests: &editor.TestRun{Passed: 1}}},
		} {
			if diff := cmp.Diff(c.want, verdict(c.code)); diff != "" {
				t.Errorf("%+v (-want +got):\n%s", c.code, diff)
			}
		}
		if got := verdict(sim.Code{Tests: tests[:1], ForgetTests: true, TestTime: 100 * time.Millisecond}); got.Tests.Lost == "" {
			t.Errorf("a forgotten run gave %+v", got.Tests)
		}
	})
}
