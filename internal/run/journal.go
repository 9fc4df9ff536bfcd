package run

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

// JournalFile is in a report's folder while its run lasts, and stays if that is killed. Each line is a claim's entry.
// It is not signed.
const JournalFile = "unfinished.jsonl"

// journal puts a verdict on disk, after its evidence.
func journal(dir string, v verdict) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := v.evidence.Save(dir); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, JournalFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(v.entry), file.Close())
}
