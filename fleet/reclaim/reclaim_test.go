package reclaim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/BrainSurfing-tech/swarph-jail/liveness"
)

const stale = `
	INSERT INTO claude_peers VALUES ('silent', NULL, '2020-01-01T00:00:00Z');
	INSERT INTO claude_tasks (task_id, status, claimed_by, claimed_at, attempts) VALUES
		('it''s', 'in_progress', 'silent', '2020-01-01T00:00:00.5+00:00', 3),
		('done', 'done', 'silent', '2020-01-01T00:00:00.5+00:00', 1);`

func newGateway(t *testing.T, sql string) Config {
	t.Helper()
	schema, err := os.ReadFile("testdata/gateway.sql")
	must(t, err)
	cfg := Config{DB: filepath.Join(t.TempDir(), "mesh ?#.db"), State: t.TempDir(), Policy: defaults}
	execute(t, cfg, string(schema)+sql)
	return cfg
}

func connect(t *testing.T, cfg Config) *sqlite3.Conn {
	t.Helper()
	conn, err := sqlite3.OpenFlags(cfg.DB, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	must(t, err)
	return conn
}

func execute(t *testing.T, cfg Config, sql string) {
	t.Helper()
	conn := connect(t, cfg)
	defer conn.Close()
	must(t, conn.Exec(sql))
}

func expectRows(t *testing.T, cfg Config, sql string, want ...string) {
	t.Helper()
	db := database{conn: connect(t, cfg)}
	defer db.conn.Close()
	var got []string
	must(t, db.query(sql, func(row *sqlite3.Stmt) {
		var cells []string
		for i := range row.ColumnCount() {
			cells = append(cells, row.ColumnText(i))
		}
		got = append(got, strings.Join(cells, "|"))
	}))
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("%s\ngives %q\nwant  %q", sql, got, want)
	}
}

func pass(t *testing.T, cfg Config) Report {
	t.Helper()
	report, err := Run(cfg)
	must(t, err)
	return report
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRowsGoBackToPending(t *testing.T) {
	cfg := newGateway(t, stale+`
		INSERT INTO council_jobs (status, claimed_by, claimed_at, attempts) VALUES
			('claimed', 'worker-1', '2020-01-01 00:00:00', 1), ('claimed', NULL, '2020-01-01 00:00:00', 2), ('claimed', 'worker-3', 'soon', 1);
		CREATE TABLE gpu_jobs (id TEXT PRIMARY KEY, status, claimed_by, claimed_at) WITHOUT ROWID;
		INSERT INTO gpu_jobs VALUES ('g-1', 'running', 7, '2020-01-01T00:00:00');`)
	const (
		tasks = `SELECT status, claimed_by, claimed_at IS NULL, attempts, last_error FROM claude_tasks`
		jobs  = `SELECT status, claimed_by, attempts, completed_at IS NULL, error FROM council_jobs`
		note  = "reclaimed: claimer presumed dead"
	)
	cfg.DryRun = true
	if report := pass(t, cfg); len(report.Claims) != 5 || report.Claims[0].Verdict != Reclaim {
		t.Errorf("the dry run reports %+v", report)
	}
	expectRows(t, cfg, tasks, "in_progress|silent|0|3|", "done|silent|0|1|")

	cfg.DryRun = false
	pass(t, cfg)
	expectRows(t, cfg, tasks, "pending||1|3|"+note, "done|silent|0|1|")
	expectRows(t, cfg, jobs, "claimed|worker-1|1|1|", "claimed||2|1|", "claimed|worker-3|1|1|")

	cfg.PresumeDead = true
	pass(t, cfg)
	expectRows(t, cfg, jobs, "pending||1|1|"+note, "failed||2|0|"+note, "claimed|worker-3|1|1|")
	expectRows(t, cfg, `SELECT * FROM gpu_jobs`, "g-1|pending||")
}

func TestARowThatChangedIsLeft(t *testing.T) {
	for _, change := range []string{`status = 'done'`, `claimed_by = 'another'`, `claimed_at = '2020-01-01T00:00:00.6+00:00'`} {
		cfg := newGateway(t, stale)
		cfg.DryRun = true
		decisions := pass(t, cfg).Claims
		execute(t, cfg, `UPDATE claude_tasks SET `+change)
		db, err := open(cfg.DB, false)
		must(t, err)
		must(t, db.transact(func() error { return db.free(decisions) }))
		db.close()
		if decisions[0].Verdict != Keep {
			t.Errorf("after %s: %+v", change, decisions[0])
		}
		expectRows(t, cfg, `SELECT count(last_error) FROM claude_tasks`, "0")
	}
}

func TestAnUnlikeTableStopsNoOther(t *testing.T) {
	for _, gpu := range []string{
		`CREATE TABLE gpu_jobs (id, status, worker)`,
		`CREATE TABLE gpu_jobs (id, status CHECK (status != 'pending'), claimed_by, claimed_at);
		 INSERT INTO gpu_jobs VALUES (1, 'running', 'silent', '2020-01-01 00:00:00')`,
	} {
		cfg := newGateway(t, stale+gpu)
		report := pass(t, cfg)
		if !strings.Contains(strings.Join(report.Warnings, ""), "gpu_jobs") && !strings.Contains(report.Claims[1].Reason, "refuses") {
			t.Errorf("nothing is said of gpu_jobs: %+v", report)
		}
		expectRows(t, cfg, `SELECT status FROM claude_tasks`, "pending", "done")
	}
}

func TestRecordsProtectClaims(t *testing.T) {
	cfg := newGateway(t, stale+`INSERT INTO council_jobs (id, status, claimed_by, claimed_at) VALUES (7, 'claimed', 'silent', '2020-01-01 00:00:00')`)
	cfg.OtherStates = []string{t.TempDir()}
	if _, err := Run(cfg); err == nil {
		t.Fatal("a folder without records is accepted")
	}
	runs := liveness.At(cfg.OtherStates[0])
	run, err := runs.Begin(liveness.Record{ID: liveness.NewID(), Claims: []liveness.Claim{{Table: "council_jobs", Key: "007"}}})
	must(t, err)
	defer func() { must(t, run.End(liveness.End{})) }()

	damaged := runs.Path(liveness.NewID(), "json")
	must(t, os.WriteFile(damaged, []byte("{damaged\n"), 0o600))
	if report := pass(t, cfg); report.Claims[0].Verdict != Unknown || !strings.Contains(report.Warnings[0], damaged) {
		t.Errorf("with a damaged record: %+v", report)
	}
	must(t, os.Remove(damaged))
	if report := pass(t, cfg); report.Claims[0].Verdict != Reclaim || report.Claims[1].Verdict != Keep {
		t.Errorf("without it: %+v", report)
	}
}

// beats adds n events of a run that holds task, the last of them so long ago.
func beats(n int, run, event, task, ago string) string {
	return fmt.Sprintf(`;
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO peer_health_events SELECT NULL, datetime('now', '-%[5]s'), 'silent', '%[3]s', '%[2]s',
			json_object('machine', 'far', 'claims', json_array(json_object('table', 'claude_tasks', 'key', %[4]s))), datetime('now', '-%[5]s') FROM n`,
		n, run, event, task, ago)
}

func TestBeatsArePrunedButNoHolderIsForgotten(t *testing.T) {
	const held, rows = `'it''s'`, `SELECT source_session_id, count(*) FROM peer_health_events GROUP BY 1`
	cfg := newGateway(t, stale+beats(400, "holder", "jail_alive", held, "400 days")+beats(400, "recent", "jail_alive", "'done'", "1 hour")+
		beats(1, "old", "jail_ended", "'done'", "2 days")+beats(2, "python", "Stop", "''", "400 days"))
	pass(t, cfg)
	expectRows(t, cfg, rows, "holder|400", "old|1", "python|2", "recent|400")
	execute(t, cfg, beats(400, "lost", "jail_alive", "'done'", "2 days"))
	for range 2 {
		if report := pass(t, cfg); report.Claims[0].Verdict != Unknown {
			t.Errorf("the silent holder's claim: %+v", report.Claims[0])
		}
		expectRows(t, cfg, rows, "holder|1", "lost|1", "python|2", "recent|1")
	}
}

func TestOnlyALaterBeatUndoesAnEnd(t *testing.T) {
	for sent, want := range map[string]Verdict{"3602 seconds": Reclaim, "1 minute": Keep} {
		cfg := newGateway(t, stale+beats(1, "run", "jail_ended", `'it''s'`, "1 hour")+beats(1, "run", "jail_alive", `'it''s'`, sent))
		if report := pass(t, cfg); report.Claims[0].Verdict != want {
			t.Errorf("with a beat of %s ago: %+v", sent, report.Claims[0])
		}
	}
}

// The claimer is back on another machine, so its silence will never free the task.
func TestAGoneMachineHeldTheClaimThatFollowedItsLastBeat(t *testing.T) {
	cfg := newGateway(t, stale+beats(1, "run", "jail_alive", `'it''s'`, "3600 seconds")+`;
		UPDATE claude_tasks SET claimed_at = datetime('now', '-3570 seconds');
		UPDATE claude_peers SET last_seen = datetime('now');
		UPDATE peer_health_events SET time = datetime(time, '+5 hours')`)
	cfg.Gone = []string{"far"}
	pass(t, cfg)
	expectRows(t, cfg, `SELECT status FROM claude_tasks`, "pending", "done")

	// The end stays on record, by the gateway's clock.
	cfg.Gone, cfg.DryRun = nil, true
	for ago, want := range map[string]Verdict{"3570": Reclaim, "3400": Keep} {
		execute(t, cfg, `UPDATE claude_tasks SET status = 'in_progress', claimed_by = 'silent', claimed_at = datetime('now', '-`+ago+` seconds') WHERE id = 1`)
		if report := pass(t, cfg); report.Claims[0].Verdict != want {
			t.Errorf("claimed %s s ago: %+v", ago, report.Claims[0])
		}
	}
}

func TestARecordThatCannotBeProbedIsSettled(t *testing.T) {
	const id = "0123456789abcdef"
	cfg := newGateway(t, stale)
	path := liveness.At(cfg.State).RecordPath(id)
	must(t, os.Mkdir(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(`{"version":1,"name":"silent","host":{"name":"far","boot":"b"},"supervisor":{"pid":1}}`+"\n"), 0o600))
	if report := pass(t, cfg); report.Claims[0].Verdict != Unknown || !strings.Contains(strings.Join(report.Warnings, ""), "rm "+path) {
		t.Errorf("with no beat: %+v, %q", report.Claims[0], report.Warnings)
	}

	execute(t, cfg, beats(1, id, "jail_alive", "''", "2 days"))
	cfg.Gone = []string{"far"}
	pass(t, cfg)
	expectRows(t, cfg, `SELECT status FROM claude_tasks`, "pending", "done")

	// Were its end pruned, the record would hold every later claim of that name.
	cfg.Gone = nil
	execute(t, cfg, beats(1100, "other", "jail_alive", "''", "1 minute"))
	pass(t, cfg)
	expectRows(t, cfg, `SELECT source_session_id FROM peer_health_events`, id, "other")
}

func TestARunHoldsTheClaimsOfBothItsNames(t *testing.T) {
	cfg := newGateway(t, "")
	run, err := liveness.At(cfg.State).Begin(liveness.Record{ID: liveness.NewID(), Name: "scout-2", Peer: "scout"})
	must(t, err)
	defer func() { must(t, run.End(liveness.End{})) }()
	execute(t, cfg, `INSERT INTO claude_tasks (task_id, status, claimed_by, claimed_at) VALUES
		('a', 'in_progress', 'scout', datetime('now')), ('b', 'in_progress', 'scout-2', datetime('now'))`)
	if claims := pass(t, cfg).Claims; len(claims) != 2 || claims[0].Reason != "run scout-2 is alive" || claims[1].Reason != claims[0].Reason {
		t.Errorf("%+v", claims)
	}
}

func TestAMachineThatIsHeardIsNotGone(t *testing.T) {
	cfg := newGateway(t, stale+beats(1, "run", "jail_alive", `'it''s'`, "1 minute"))
	cfg.Gone = []string{"far"}
	if report := pass(t, cfg); report.Claims[0].Verdict != Keep || !strings.Contains(strings.Join(report.Warnings, ""), "changes nothing") {
		t.Errorf("%+v, %q", report.Claims[0], report.Warnings)
	}
}

func TestOnlyAGatewaysDatabaseOpens(t *testing.T) {
	dir := t.TempDir()
	if _, err := Run(Config{DB: dir + "/missing"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	must(t, os.WriteFile(dir+"/empty", nil, 0o600))
	must(t, os.WriteFile(dir+"/text", []byte(strings.Repeat("text", 999)), 0o600))
	must(t, syscall.Mkfifo(dir+"/fifo", 0o600))
	for _, name := range []string{"empty", "text", "fifo", "."} {
		if _, err := Run(Config{DB: dir + "/" + name}); err == nil {
			t.Errorf("%s opens", name)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 3 {
		t.Errorf("files were made: %v", entries)
	}
}

func TestSideFilesAreLikeTheDatabase(t *testing.T) {
	cfg := newGateway(t, "")
	must(t, os.Chmod(cfg.DB, 0o660))
	uid := os.Getuid()
	if dir := filepath.Dir(cfg.DB); uid == 0 {
		uid = 4242
		must(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chown(dir, uid, uid), os.Chown(cfg.DB, uid, uid)))
	}
	db, err := open(cfg.DB, false)
	must(t, err)
	defer db.close()
	for _, suffix := range []string{"-wal", "-shm"} {
		var st syscall.Stat_t
		must(t, syscall.Stat(cfg.DB+suffix, &st))
		if int(st.Uid) != uid || st.Mode&0o777 != 0o660 {
			t.Errorf("%s has owner %d and mode %o", suffix, st.Uid, st.Mode)
		}
	}
}

func TestEndpoint(t *testing.T) {
	cfg := newGateway(t, stale)
	if _, err := NewServer(cfg, " \n", nil); err == nil {
		t.Fatal("it starts without a token")
	}
	server, err := NewServer(cfg, "sesame\n", func(Report, error) {})
	must(t, err)
	const path, bearer = "/tasks/reclaim-stale", "Bearer sesame"
	for _, c := range []struct {
		method, path, auth, body string
		status                   int
		reply                    string
	}{
		{"POST", path, "", "{}", 401, "token"},
		{"POST", path, "Bearer sesam", "{}", 401, "token"},
		{"POST", path, "Basic sesame", "{}", 401, "token"},
		{"GET", path, bearer, "", 405, "POST"},
		{"POST", "/", bearer, "{}", 404, path},
		{"POST", path, bearer, `{"older_than_min":0}`, 422, "1440"},
		{"POST", path, bearer, `{"older_than_min":1441}`, 422, "1440"},
		{"POST", path, bearer, `{"dryrun":true}`, 422, "dryrun"},
		{"POST", path, bearer, `{}{"dry_run":true}`, 422, "one JSON object"},
		{"POST", path, bearer, strings.Repeat(" ", 1<<20), 422, "too large"},
		{"POST", path, bearer, `{"dry_run":true,"older_than_min":5}`, 200, `{"reclaimed":[1],"stuck":[{"table":"claude_tasks","key":"it's","id":1,"claimed_by":"silent",`},
		{"POST", path, bearer, "", 200, `{"reclaimed":[1],"stuck":null,"n_reclaimed":1,"older_than_min":30,"dry_run":false,`},
		{"POST", path, bearer, "{}", 200, `{"reclaimed":[],"stuck":null,"n_reclaimed":0,`},
	} {
		r := httptest.NewRequest(c.method, c.path, strings.NewReader(c.body))
		r.Header = http.Header{"Authorization": {c.auth}}
		w := httptest.NewRecorder()
		server.Handler.ServeHTTP(w, r)
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.reply) || !json.Valid(w.Body.Bytes()) {
			t.Errorf("%s %s %.40q: %d %s", c.method, c.path, c.body, w.Code, w.Body)
		}
	}
}
