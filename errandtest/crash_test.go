package errandtest_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
)

// refundOnce is a scenario with an idempotent tool, which may ignore its key.
func refundOnce(honoursKey bool) func(*testing.T) {
	return func(t *testing.T) {
		var mu sync.Mutex
		refunds, keys := 0, map[string]bool{}
		refund := errand.DefineTool("refund", "Refund an order", func(_ context.Context, tc *errand.ToolContext, _ struct{}) (string, error) {
			mu.Lock()
			defer mu.Unlock()
			if !honoursKey || !keys[tc.IdempotencyKey] {
				refunds++
			}
			keys[tc.IdempotencyKey] = true
			return "refunded", nil
		})
		refund.Idempotent = true
		rig := errandtest.Start(t, errand.Config{
			Provider: errandtest.Script(errandtest.Call("refund", "{}"), errandtest.Say("Done.")), Tools: []errand.Tool{refund},
		})
		if reply := rig.Say("ann", "refund me"); reply != "Done." || refunds != 1 {
			t.Errorf("the reply was %q, after %d refunds", reply, refunds)
		}
	}
}

func TestASafeToolPasses(t *testing.T) { errandtest.CrashAtEveryCommit(t, refundOnce(true)) }

// failure runs the calling test again, as a process in which it must fail, and returns the output.
func failure(t *testing.T, doomed func()) (output string, isChild bool) {
	if os.Getenv("ERRANDTEST_DOOMED") != "" {
		doomed()
		return "", true
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "ERRANDTEST_DOOMED=1")
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Fatalf("the test passed:\n%s", out)
	}
	return string(out), false
}

func TestAnUnsafeToolIsCaught(t *testing.T) {
	out, isChild := failure(t, func() { errandtest.CrashAtEveryCommit(t, refundOnce(false)) })
	if !isChild && (!strings.Contains(out, "before_commit_4") || strings.Count(out, "after 2 refunds") != 1) {
		t.Errorf("want one failure, before the result's commit:\n%s", out)
	}
}

func TestAScriptThatRunsOutFailsTheTest(t *testing.T) {
	out, isChild := failure(t, func() { errandtest.Start(t, errand.Config{}).Say("ann", "hi") })
	if !isChild && !strings.Contains(out, "more often than its script allows") {
		t.Errorf("got:\n%s", out)
	}
}
