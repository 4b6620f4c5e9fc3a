package jail

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestDryRun(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		claudeLogin(op, "~/.claude")
		op.Setenv("DEPLOY_KEY="+secret, "HTTPS_PROXY=http://user:"+secret+"@127.0.0.1:9")
		flags := []string{"--provider", "claude", "--env", "DEPLOY_KEY", "--env", "LANG=" + secret, "--name", "kept", "--keep", "touch", "ran"}
		op.Jail(append([]string{"run", "--dry-run"}, flags...)...).
			Want(0, op.Workspace, "the workspace", op.Home+"/.claude/.credentials.json", "DEPLOY_KEY=<redacted>", "public").Without(secret, "own-access-token")
		plan := op.Jail(append([]string{"run", "--dry-run", "--json"}, flags...)...).Want(0, `"ociVersion"`, `"SCMP_ACT_ERRNO"`).Without(secret, "own-access-token")
		op.Sh("ls -A . ~").Exactly(".:\n\n" + op.Home + ":\n.claude\nproject\n")

		dir, err := exec.Command(rig.Need(t, "go"), "list", "-m", "-f", "{{.Dir}}", "github.com/opencontainers/runtime-spec").Output()
		rig.Check(t, err)
		compiler := jsonschema.NewCompiler()
		compiler.DefaultDraft(jsonschema.Draft4)
		compiler.UseLoader(schemaLoader{})
		schema, err := compiler.Compile(strings.TrimSpace(string(dir)) + "/schema/config-schema.json")
		rig.Check(t, err)
		config, err := jsonschema.UnmarshalJSON(strings.NewReader(plan.Stdout))
		rig.Check(t, err)
		rig.Check(t, schema.Validate(config))
	})
}

// schemaLoader mends a reference that the published schema misspells.
type schemaLoader struct{}

func (schemaLoader) Load(url string) (any, error) {
	data, err := os.ReadFile(strings.TrimPrefix(url, "file://"))
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(strings.NewReader(strings.ReplaceAll(string(data), "#definitions", "#/definitions")))
}

func TestDoctor(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Jail("doctor").Want(0, "none found for claude, codex", "sign in")
		claudeLogin(op, "~/.claude")
		op.Jail("doctor").Want(0, "seccomp", "namespaces", "ok  claude", "none found for codex").Without("FAIL", "sign in", secret, "own-access-token")
		op.Jail("doctor", "--json").Want(0, `"ok": true`, "codex login")
		op.Jail("undo").Want(1, "no restore point") // so it cannot hide a run from undo, nor overlap one
		op.Jail("show").Want(1, "no run has had")
		op.Sh("cd && swarph-jail doctor").Want(0)
		op.Write("~/.config/swarph/jail.yaml", "defaults: {ro: ~/gone}")
		op.Jail("doctor").Want(1, "FAIL", "gone: no such file") // as the first run would
		op.Jail("doctor", "--apparmor").Want(0, `"`+rig.Binary()+`"`, "userns,")
	})
}
