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

func TestAJailThatEndedKeepsItsClaimWhateverLaunchedIt(t *testing.T) {
	op := rig.User(t)
	op.Need("make")
	g := newGateway(op)
	g.hear("silent", longAgo())
	const run = "swarph-jail run --claim claude_tasks:publishing true"
	op.Write("wrapper", "#!/bin/sh\n"+run+"\nexit\n")
	op.Write("Makefile", "all:\n\t"+run+"\n")
	for _, line := range []string{run, "./wrapper", "make", "echo x | xargs " + run} {
		op.Sh("rm -rf " + state(op) + "; " + line).Want(0)
		g.claim("publishing", "silent", longAgo())
		op.Jail("reclaim", "--db", g.path).Want(0, "launcher may still finish")
		op.Jail("reclaim", "--db", g.path, "--older-than", "0s").Want(0, "has not finished")
		g.wantPending("publishing")
	}
}

func TestAClaimMayGiveTheRowsNumber(t *testing.T) {
	op := rig.User(t)
	g := newGateway(op)
	g.hear("silent", longAgo())
	for _, task := range []string{"first", "second", "2", "fourth"} {
		g.claim(task, "silent", longAgo())
	}
	first := worker(op, "--claim claude_tasks:1")
	worker(op, "--claim claude_tasks:2") // which could mean either of two rows
	op.Jail("reclaim", "--db", g.path).Want(0)
	g.wantPending("fourth")
	killGroup(first)
	op.Jail("reclaim", "--db", g.path).Want(0, "launcher are dead")
	g.wantPending("first", "fourth")
}

func TestAJailOnAnotherMachineKeepsItsClaim(t *testing.T) {
	here, there := rig.User(t), rig.User(t)
	g := newGateway(here)
	g.hear("remote", longAgo())
	g.claim("task", "remote", longAgo())
	there.Jail("run", "--claim", "claude_tasks:task", "true").Want(0, "no gateway to tell", "--gateway")
	there.Jail("run", "--name", "idle", "true").Exactly("")
	here.Jail("reclaim", "--db", g.path, "--dry-run").Want(0, "would reclaim")

	there.Setenv(serve(here)...)
	there.Sh("MESH_GATEWAY_TOKEN=wrong swarph-jail run --claim claude_tasks:task true").Want(0, "401").Without("wrong")
	there.Sh(`url=$MESH_GATEWAY_URL; unset MESH_GATEWAY_URL; swarph-jail run --gateway $url --claim council_jobs:1 sh -c '! env | grep MESH'`).Exactly("")
	worker(there, "--name w --claim claude_tasks:task")
	if g.sql(`SELECT last_seen > '%s' FROM claude_peers`, stamp(time.Now().Add(-time.Hour))) != "1" {
		t.Error("the claimer's last_seen did not move")
	}
	g.hear("remote", longAgo())
	here.Jail("reclaim", "--db", g.path, "--older-than", "0s").Want(0, "run w on ", "is alive")
	here.Jail("reclaim", "--db", g.path, "--older-than", "0s", "--health-window", "0s", "--presume-dead").Want(0, "unknown", "last heard from")
	there.Jail("stop", "w").Want(0)
	here.Jail("reclaim", "--db", g.path).Want(0, "ended", "launcher may still finish")
	g.wantPending()
	g.hear("remote", time.Now()) // it has gone on to other work
	here.Jail("reclaim", "--db", g.path, "--older-than", "0s").Want(0)
	g.wantPending("task")
}

// silence makes it three days since the gateway heard or granted anything.
func (g *gateway) silence() {
	const earlier = `%[1]s = strftime('%%Y-%%m-%%dT%%H:%%M:%%f+00:00', %[1]s, '-3 days')`
	g.sql("UPDATE peer_health_events SET "+earlier, "created_at")
	g.sql("UPDATE claude_tasks SET "+earlier, "claimed_at")
	g.sql("UPDATE claude_peers SET "+earlier, "last_seen")
}

func TestOnlyEvidenceFreesTheClaimOfASilentJail(t *testing.T) {
	here, there := rig.User(t), rig.User(t)
	g := newGateway(here)
	variables := serve(here)
	there.Setenv(variables...)
	address := there.Getenv("MESH_GATEWAY_URL")
	g.hear("cell", time.Now())
	g.hear("remote", time.Now())
	for _, task := range []string{"killed", "live", "unjailed"} {
		g.claim(task, "remote", time.Now())
	}
	worker(there, "--name cell")
	g.claim("named", "cell", time.Now())
	worker(there, "--claim claude_tasks:live")
	killGroup(worker(there, "--name w --claim claude_tasks:killed"))
	here.Sh(`until [ "$(sqlite3 -cmd '.timeout 60000' ~/.swarph/mesh.db "SELECT 1 FROM peer_health_events WHERE peer = 'cell'")" ]; do sleep 0.1; done`).Want(0)
	g.silence()

	out := here.Jail("reclaim", "--db", g.path).Want(0, "unknown  claude_tasks:killed", "last heard from 72h", "reclaim --gateway URL")
	g.wantPending("unjailed")

	there.Sh("MESH_GATEWAY_TOKEN=wrong swarph-jail reclaim --gateway "+address).Want(1, "401")
	there.Jail("reclaim", "--gateway", address, "--dry-run").Want(2, "no other flag")
	there.Jail("reclaim", "--gateway", address).Exactly("told the gateway that run w has ended\n")
	there.Jail("reclaim", "--gateway", address).Exactly("")
	here.Jail("reclaim", "--db", g.path).Want(0, "launcher may still finish")
	here.Jail("reclaim", "--db", g.path, "--older-than", "0s", "--gone", "another").Want(0, "no jail is silent on another")
	g.wantPending("killed", "unjailed")

	_, settle, _ := strings.Cut(strings.TrimSpace(out.Stderr), "run here: ")
	here.Sh(settle+" --dry-run").Want(0, "would reclaim")
	g.wantPending("killed", "unjailed")
	here.Sh(settle).Want(0).Without("--gone")
	g.wantPending("killed", "live", "named", "unjailed")
}

func TestAnEndThatTheGatewayMissedIsToldLater(t *testing.T) {
	here, there := rig.User(t), rig.User(t)
	g := newGateway(here)
	there.Setenv(serve(here)...)
	g.claim("old", "remote", time.Now())
	there.Sh("MESH_GATEWAY_TOKEN=wrong swarph-jail run --claim claude_tasks:old --claim claude_tasks:new true").Want(0, "401")
	there.Jail("run", "--claim", "claude_tasks:told", "true").Exactly("")
	time.Sleep(time.Second) // more than the report's way can take
	g.claim("new", "unjailed", time.Now())
	g.hear("unjailed", time.Now())
	if out := there.Jail("reclaim", "--gateway", there.Getenv("MESH_GATEWAY_URL")).Want(0); strings.Count(out.Stdout, "has ended") != 1 {
		t.Errorf("it told of other runs than the one: %s", out)
	}
	here.Jail("reclaim", "--db", g.path, "--older-than", "0s").Want(0)
	g.wantPending("old")
}

func TestAProbeSettlesARunForEveryReclaimer(t *testing.T) {
	op := rig.User(t)
	g := newGateway(op)
	op.Setenv(serve(op)...)
	g.claim("task", "worker", time.Now())
	worker(op, "--name w --claim claude_tasks:task")
	rig.Check(t, syscall.Kill(record(op, "w").Supervisor.PID, syscall.SIGKILL))
	op.Jail("stop", "w").Want(0)
	const elsewhere = "XDG_STATE_HOME=~/far swarph-jail reclaim --db ~/.swarph/mesh.db --older-than 0s --health-window 0s"
	op.Sh(elsewhere).Want(0, "unknown")
	op.Jail("reclaim", "--db", g.path).Want(0, "launcher may still finish")
	op.Sh(elsewhere).Want(0)
	g.wantPending("task")
}

func TestATaskThatAlwaysCrashesFails(t *testing.T) {
	op := rig.User(t)
	g := newGateway(op)
	g.hear("silent", longAgo())
	g.claim("fourth", "silent", longAgo())
	g.claim("fifth", "silent", longAgo())
	g.sql(`UPDATE claude_tasks SET attempts = 3 + id`)
	op.Jail("reclaim", "--db", g.path, "--max-attempts", "-1").Want(2, "whole number")
	op.Jail("reclaim", "--db", g.path, "--max-attempts", "0", "--dry-run").Want(0).Without("fail")
	op.Jail("reclaim", "--db", g.path).Want(0, "fail ", "attempt 5 of 5")
	g.wantPending("fourth")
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
