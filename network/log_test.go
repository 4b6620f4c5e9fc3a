package network

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
)

func refuse(l *Log, name string) {
	t := Target{Name: name, Port: 443}
	l.refuse(&Refusal{Target: t, Verdict: Policy{Mode: None}.judgeName(t)})
}

func TestAnUnusedLogLeavesNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "net")
	if err := NewLog(path).close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the file exists")
	}
}

func TestSummaryLeavesOutTelemetry(t *testing.T) {
	l := NewLog(filepath.Join(t.TempDir(), "net"), "*.stats.example")
	defer l.close()
	if refuse(l, "eu.stats.example"); l.Summary() != "" {
		t.Errorf("got %q", l.Summary())
	}
	refuse(l, "a.example")
	refuse(l, "a.example")
	if got, want := l.Summary(), "a.example:443 (allow with --allow-host a.example:443)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFloodIsCountedInBoundedSpace(t *testing.T) {
	const flood = 30_000
	path := filepath.Join(t.TempDir(), "net")
	l := NewLog(path)
	for i := range flood {
		refuse(l, fmt.Sprintf("h%d.example", i))
	}
	if err := l.close(); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	rows, err := Totals(bytes.NewReader(data))
	var counted int64
	for _, r := range rows {
		counted += r.Connections
	}
	if len(data) > 2*maxDetail || counted != flood || err != nil {
		t.Errorf("%d bytes count %d connections, %v", len(data), counted, err)
	}
	if got := l.Summary(); len(got) > 600 || !strings.Contains(got, "and more") {
		t.Errorf("the summary is %q", got)
	}
}

func TestPrintTotalsReadsVersion1(t *testing.T) {
	const log = `{"version":1,"time":"2026-01-01T00:00:00Z","destination":"a.example:443","verdict":"allowed","rule":"r\u001b","connections":1}
{"version":1,"time":"2026-01-01T00:00:01Z","destination":"a.example:443","verdict":"allowed","sent":5,"received":70}
{"version":1,"time":"2026-01-01T00:0`
	var out strings.Builder
	if err := PrintTotals(&out, strings.NewReader(log)); err != nil {
		t.Fatal(err)
	}
	if _, got, _ := strings.Cut(strings.Join(strings.Fields(out.String()), " "), "RULE "); got != `a.example:443 allowed 1 5 70 r\x1b` {
		t.Errorf("got %q", got)
	}
	if err := PrintTotals(&out, strings.NewReader(`{"version":2}`)); err == nil {
		t.Error("read a newer format")
	}
}

func FuzzARecordIsSafeToPrint(f *testing.F) {
	f.Add([]byte(`{"version":1,"destination":"a\u001b[2J:1","verdict":"refused","rule":"\n","connections":1}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if r, err := ParseRecord(line); err == nil && strings.ContainsFunc(r.String(), unicode.IsControl) {
			t.Errorf("%q prints as %q", line, r)
		}
	})
}
