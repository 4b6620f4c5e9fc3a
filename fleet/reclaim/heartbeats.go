package reclaim

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/liveness/gateway"
)

// ourEvents selects the rows of peer_health_events that supervisors have sent.
const ourEvents = `event_type IN ('` + gateway.EventAlive + `', '` + gateway.EventEnded + `')`

// A heartbeat is the last that the gateway heard from a run.
type heartbeat struct {
	gateway.Metadata
	row   int64
	run   string
	at    time.Time // by the gateway's clock, as a claim's time is
	sent  time.Time // by the run's
	ended bool
}

// skew is how far the gateway's clock is ahead of the run's.
func (h heartbeat) skew() time.Duration { return h.at.Sub(h.sent) }

// follows reports whether h is news after other. A beat that was on its way at the run's
// end is not, but one from a machine that was wrongly declared gone is.
func (h heartbeat) follows(other heartbeat) bool {
	return h.row > other.row && h.sent.After(other.sent)
}

// heartbeats returns one for each run, and the number of rows that they came from.
func (db *database) heartbeats() (beats []heartbeat, rows int, err error) {
	// SQLite takes the other columns from the row that has the maximum. A run's end comes first.
	const query = `SELECT max(id), count(*), source_session_id, event_type = '` + gateway.EventEnded + `', created_at, time, metadata
		FROM peer_health_events WHERE ` + ourEvents + ` GROUP BY 3, 4 ORDER BY 3, 4 DESC`
	err = db.do(func() error {
		t := table{name: "peer_health_events"}
		if err := db.describe(&t); err != nil || t.columns == nil {
			return err
		}
		return db.query(query, func(row *sqlite3.Stmt) {
			rows += row.ColumnInt(1)
			h := heartbeat{row: row.ColumnInt64(0), run: row.ColumnText(2), ended: row.ColumnBool(3)}
			received, sent := parseTimestamp(row.ColumnText(4)), parseTimestamp(row.ColumnText(5))
			if cmp.Or(received.err, sent.err, json.Unmarshal([]byte(row.ColumnText(6)), &h.Metadata)) != nil {
				return // no supervisor sent that
			}
			h.at, h.sent = received.latest, sent.latest
			if last := len(beats) - 1; last < 0 || beats[last].run != h.run {
				beats = append(beats, h)
			} else if h.follows(beats[last]) {
				beats[last] = h
			}
		})
	})
	return beats, rows, err
}

// presume stands in for the probe of a run whose record is on another machine. Silence
// leaves it unknown, since an outage or a partition looks the same as a crash.
func (p Policy) presume(h heartbeat, now time.Time) *probedRun {
	j := &probedRun{id: h.run, label: cmp.Or(h.Name, h.run) + " on " + h.Machine, began: h.Began.Add(h.skew())}
	silent := now.Sub(h.at) > p.HealthWindow
	switch {
	case h.ended:
		j.State, j.ended = liveness.Dead, cmp.Or(h.Ended, h.sent).Add(h.skew())
		return j
	case silent && slices.Contains(p.Gone, h.Machine):
		j.State, j.crashed = liveness.Dead, true
		j.ended = h.at.Add(gateway.Interval + gateway.Timeout) // it may have made claims until the next beat was due
		return j
	case silent:
		j.silentOn, j.Why = h.Machine, "it was last heard from "+ago(now, h.at)
	default:
		j.State = liveness.Alive
	}
	j.began = j.began.Add(-gateway.Interval) // it is known only as closely as a beat's way took
	return j
}

// recordEnds turns the last beat of each run into its end, as if its supervisor had sent that.
func (db *database) recordEnds(beats []heartbeat) error {
	if len(beats) == 0 {
		return nil
	}
	return db.do(func() error {
		stmt, _, err := db.conn.Prepare(`UPDATE peer_health_events SET event_type = '` + gateway.EventEnded + `', metadata = ?2 WHERE id = ?1`)
		if err != nil {
			return err
		}
		defer stmt.Close()
		for _, h := range beats {
			metadata, err := json.Marshal(h.Metadata)
			if err := errors.Join(err, stmt.BindInt64(1, h.row), stmt.BindRawText(2, metadata)); err != nil {
				return err
			}
			if err := stmt.Exec(); err != nil {
				return err
			}
		}
		return nil
	})
}

// pruneExcept deletes the supervisors' rows but those of beats. They must have been
// read in the same transaction.
func (db *database) pruneExcept(beats []heartbeat) error {
	rows := make([]string, len(beats))
	for i, h := range beats {
		rows[i] = strconv.FormatInt(h.row, 10)
	}
	return db.do(func() error {
		return db.conn.Exec(`DELETE FROM peer_health_events WHERE ` + ourEvents + ` AND id NOT IN (` + strings.Join(rows, ",") + `)`)
	})
}
