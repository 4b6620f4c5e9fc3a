package fleet

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/fake"
	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestLogsOfTheRealCLIs(t *testing.T) {
	for _, command := range [][]string{
		{"claude", "--dangerously-skip-permissions", "-p"},
		{"codex", "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access"},
	} {
		t.Run(command[0], func(t *testing.T) {
			rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
				op.NeedCLI(command[0])
				server := fake.Start(t)
				server.Login(t, command[0], op.Home, time.Hour)
				op.Setenv(server.Env()...)
				prompt := fake.Shell("touch waiting; until [ -e go ]; do sleep 0.05; done; rm waiting go; echo sum-$((40+2))")

				for _, flags := range [][]string{{"run", "--name", "w"}, {"run", "--name", "w", "--keep"}} {
					agent := op.Background(append(append(flags, command...), prompt)...)
					rig.Eventually(t, "the tool", func() bool { return op.Exists("waiting") || agent.Ended() })
					follower, network := op.Background("logs", "-f", "w"), op.Background("logs", "-f", "--net", "w")
					follower.Await(" call ")
					op.Jail("logs", "w").Want(0, " user ", "touch waiting").Without("sum-42")
					op.Write("go", "")
					agent.Wait().Want(0)
					follower.Wait().Want(0, " result ", "sum-42", " assistant "+strings.TrimSpace(fake.Answer))
					network.Wait().Want(0, ":443")
				}
				op.Jail("logs", "w").Want(0, "sum-42")
				op.Jail("logs", "--net", "w").Want(0, "DESTINATION", ":443")
				for line := range strings.Lines(op.Jail("logs", "--json", "w").Want(0, "sum-42").Stdout) {
					if !json.Valid([]byte(line)) {
						t.Fatalf("not JSON: %s", line)
					}
				}
			})
		})
	}
}

func TestLogsOfAHostileJail(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		const line = `{"type":"user","message":{"content":"%s"}}` + "\n"
		op.Write("line", strings.Replace(line, "%s", `\u001b]0;title\u0007`, 1))
		secret := op.Write("~/private/s.jsonl", strings.Replace(line, "%s", "a-secret", 1))
		launch(op, `d=~/.claude/projects; mkdir -p $d; cp line $d/a.jsonl; mkfifo $d/b.jsonl; ln -s `+secret+` $d/c.jsonl; `+idle, "--name", "w")
		op.Jail("logs", "w").Want(0, `\x1b]0;title\a`).Without("\x1b", "a-secret")
		op.Jail("exec", "w", "sh", "-c", "rm -r ~/.claude/projects; ln -s "+op.Path("~/private")+" ~/.claude/projects").Want(0)
		op.Jail("logs", "w").Want(1).Without("a-secret")
		op.Jail("stop", "w").Want(0)
		op.Jail("logs", "w").Want(1, "--keep")
	})
}
