package fleet

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func longAgo() time.Time { return time.Now().Add(-72 * time.Hour) }

// worker is launch from a launcher of its own, which leads a process group.
func worker(op *rig.Operator, flags string) *rig.Process {
	op.T.Helper()
	p := op.Start(op.Command("sh", "-c", "swarph-jail run "+flags+" sh -c '"+idle+"'; exec sleep 9999"))
	op.T.Cleanup(func() { killGroup(p) })
	p.Await("ready")
	return p
}

func killGroup(p *rig.Process) {
	if !p.Ended() {
		_ = syscall.Kill(-p.Pid, syscall.SIGKILL) // it may be ending
		p.Wait()
	}
}

func TestAClaimFollowsItsJailAndLauncher(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		g := newGateway(op)
		g.hear("silent", longAgo())
		for _, task := range []string{"crashed", "live", "publishing", "unjailed"} {
			g.claim(task, "silent", longAgo())
		}
		worker(op, "--claim claude_tasks:live")
		worker(op, "--claim claude_tasks:publishing --name publisher")
		crashed := worker(op, "--claim claude_tasks:crashed")
		op.Jail("stop", "publisher").Want(0)

		op.Jail("reclaim", "--db", g.path, "--dry-run").Want(0, "would reclaim  claude_tasks:unjailed", "is alive", "launcher may still finish")
		g.wantPending()
		op.Jail("reclaim", "--db", g.path).Want(0)
		g.wantPending("unjailed")

		g.hear("silent", time.Now())
		killGroup(crashed)
		op.Jail("reclaim", "--db", g.path).Want(0, "and its launcher are dead")
		g.wantPending("crashed", "unjailed")
		op.Jail("reclaim", "--db", g.path, "--older-than", "0s", "--health-window", "0s", "--presume-dead").Want(0)
		g.wantPending("crashed", "publishing", "unjailed")
	})
}

func TestTheScriptIsTheLauncher(t *testing.T) {
	op := rig.User(t)
	op.Need("bash")
	g := newGateway(op)
	const run = "swarph-jail run --claim claude_tasks:publishing true"
	for _, line := range []string{
		"flock lock timeout 999 " + run,
		"out=$(" + run + " 2>&1)",
		"out=$(" + run + " | tail -1)",
		"(out=$(timeout 999 " + run + " 2>&1); :) >log",
		`sh -c "` + run + ` | cat"`, // as Python's shell=True would
		`timeout 999 sh -ec "` + run + `; :"`,
		`flock lock -c "(` + run + `; :); :"`,
	} {
		g.claim("publishing", "worker", time.Now())
		op.Write("runner", line+"; swarph-jail reclaim --db "+g.path+"; :")
		op.Sh("bash runner").Want(0, "launcher may still finish")
		op.Jail("reclaim", "--db", g.path).Want(0, "launcher are dead")
		g.wantPending("publishing")
	}
}

func TestAKilledSubshellIsADeadLauncher(t *testing.T) {
	op := rig.User(t)
	g := newGateway(op)
	g.claim("lost", "worker", time.Now())
	dispatcher := op.Start(op.Command("sh", "-c", "(swarph-jail run --name w --claim claude_tasks:lost sh -c '"+idle+"'; :); echo reaped; exec sleep 9999"))
	dispatcher.Await("ready")
	r := record(op, "w")
	rig.Check(t, syscall.Kill(r.Launcher.PID, syscall.SIGKILL))
	dispatcher.Await("reaped")
	rig.Check(t, syscall.Kill(r.Supervisor.PID, syscall.SIGKILL))
	op.Jail("stop", "w").Want(0)
	op.Jail("reclaim", "--db", g.path).Want(0, "launcher are dead")
}

func TestStopFreesTheClaimOfAStoppedSupervisor(t *testing.T) {
	op := rig.User(t)
	g := newGateway(op)
	g.claim("stuck", "worker", time.Now())
	worker(op, "--name w --claim claude_tasks:stuck")
	r := record(op, "w")
	rig.Check(t, syscall.Kill(r.Supervisor.PID, syscall.SIGSTOP))
	op.Sh(fmt.Sprintf(`until grep -q ') T ' /proc/%d/stat; do sleep 0.01; done
		kill -9 %d; while swarph-jail alive w; do sleep 0.01; done`, r.Supervisor.PID, r.Jail.PID)).Want(0)
	op.Jail("reclaim", "--db", g.path, "--older-than", "0s").Want(0, "its supervisor is still at work, or stopped")
	op.Jail("stop", "w").Want(0)
	op.Jail("reclaim", "--db", g.path, "--older-than", "0s").Want(0)
	g.wantPending("stuck")
}

func TestAKilledRunSaysNothingOfLaterClaims(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		g := newGateway(op)
		g.hear("cell", time.Now())
		g.claim("before", "cell", time.Now())
		cell := worker(op, "--name cell --claim claude_tasks:retried")
		g.claim("during", "cell", time.Now())
		time.Sleep(50 * time.Millisecond) // file times move in ticks
		killGroup(cell)
		g.claim("after", "cell", time.Now())
		g.claim("retried", "another", time.Now())
		worker(op, "--name cell")
		op.Jail("reclaim", "--db", g.path).Want(0)
		g.wantPending("during")
	})
}

func TestRootReclaimsForOtherUsers(t *testing.T) {
	root, user := rig.Root(t), rig.User(t)
	g := newGateway(user)
	g.hear("silent", longAgo())
	g.claim("live", "silent", longAgo())
	g.claim("lost", "silent", longAgo())
	worker(user, "--claim claude_tasks:live")

	root.Jail("reclaim", "--db", g.path, "--dry-run").Want(0, "would reclaim  claude_tasks:live", "warning: no run is on record in "+state(root))
	root.Jail("reclaim", "--db", g.path, "--state", user.Home).Want(1, "no run records")
	root.Sh(fmt.Sprintf("unshare --pid --fork --mount-proc swarph-jail reclaim --db %s --state %s", g.path, state(user))).Want(0, "another PID namespace")
	root.Jail("reclaim", "--db", g.path, "--state", state(user)).Want(0, "is alive").Without("warning")
	g.wantPending("lost")
}

func TestReclaimWaitsForTheGatewaysWrite(t *testing.T) {
	op := rig.User(t)
	g := newGateway(op)
	g.hear("silent", longAgo())
	for _, task := range []string{"finishing", "lost", "starting"} {
		g.claim(task, "silent", longAgo())
	}
	g.sql(`BEGIN IMMEDIATE; UPDATE claude_tasks SET status = 'done' WHERE task_id = 'finishing'`)
	op.Jail("reclaim", "--db", g.path, "--dry-run").Want(0, "would reclaim  claude_tasks:finishing")
	reclaimer := op.Background("reclaim", "--db", g.path)
	worker(op, "--claim claude_tasks:starting")
	if reclaimer.Ended() {
		t.Fatalf("it wrote past the lock: %s", reclaimer.Wait())
	}
	g.sql(`COMMIT`)
	reclaimer.Wait().Want(0)
	g.wantPending("lost")
}

func TestAMissingDatabaseIsNotMade(t *testing.T) {
	op := rig.User(t)
	op.Jail("reclaim", "--db", "mesh.db").Want(1, "no such file")
	op.Jail("reclaim").Want(2, "--db")
	for _, wait := range []string{"30", "-1m"} {
		op.Jail("reclaim", "--db", "mesh.db", "--older-than", wait).Want(2, "such as 90s")
	}
	op.Sh("ls -A").Exactly("")
}

func TestTheEndpoint(t *testing.T) {
	op := rig.User(t)
	g := newGateway(op)
	g.hear("silent", longAgo())
	g.claim("lost", "silent", time.Now().Add(-6*time.Minute))
	const addr = "127.0.0.1:8789"
	op.Jail("reclaim", "--db", g.path, "--listen", addr).Want(1, "MESH_GATEWAY_TOKEN")
	op.Jail("reclaim", "--db", g.path, "--listen", "").Want(2, "--listen")
	op.Setenv("MESH_GATEWAY_TOKEN=sesame")
	op.Background("reclaim", "--db", g.path, "--listen", addr).Await("listening")
	post := func(token, want string) {
		t.Helper()
		req, err := http.NewRequest(http.MethodPost, "http://"+addr+"/tasks/reclaim-stale", strings.NewReader(`{"older_than_min": 5}`))
		rig.Check(t, err)
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(req)
		rig.Check(t, err)
		defer resp.Body.Close()
		if body, _ := io.ReadAll(resp.Body); !strings.Contains(resp.Status+string(body), want) {
			t.Fatalf("want %s, got %s %s", want, resp.Status, body)
		}
	}
	post("wrong", "401")
	g.wantPending()
	post("sesame", `"n_reclaimed":1`)
	g.wantPending("lost")
}
