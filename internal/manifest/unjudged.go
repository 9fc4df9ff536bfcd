package manifest

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
)

// unjudged is something that was passed over, and the real paths of its files that seem to hold a workload.
type unjudged struct {
	PassedOver
	files []string
}

// Unjudged returns what was passed over although it seems to hold a workload or one of WantedKinds.
// It leaves out what Excluded names, and what any Read has reached in another way.
func (r *Reader) Unjudged() (all []PassedOver) {
	isUnread := func(file string) bool { return !r.reached[file] }
	for _, one := range r.unjudged {
		if slices.ContainsFunc(one.files, isUnread) && !slices.Contains(all, one.PassedOver) {
			all = append(all, one.PassedOver)
		}
	}
	return all
}

func (r *Reader) markReached(path string) {
	if r.reached == nil {
		r.reached = map[string]bool{}
	}
	r.reached[realPath(path)] = true
}

func (r *Reader) addUnjudged(path, reason string, files ...string) {
	r.unjudged = append(r.unjudged, unjudged{PassedOver{Path: path, Reason: reason}, files})
}

// passOverSuspect is passOver for a file that mentions an object.
func (r *Reader) passOverSuspect(path, reason string) {
	r.passOver(path, reason)
	if !backupName.MatchString(path) && r.mentionsWanted(firstBytes(path, MaxBytes)) {
		r.addUnjudged(path, reason, realPath(path))
	}
}

// searchHidden looks into a hidden file or folder, which `kubectl apply --recursive` would deploy.
func (r *Reader) searchHidden(root string) {
	var files []string
	entries := 0
	_ = filepath.WalkDir(realPath(root), func(path string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case entries > MaxEntries:
			files = append(files, path) // the rest may hold anything
			return fs.SkipAll
		case err != nil:
			return nil //nolint:nilerr // What cannot be read cannot be deployed either.
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == dependencies):
			return fs.SkipDir
		case hasManifestName(path) && isRegular(path):
			// A workflow only quotes a manifest, and so indents it.
			text := firstBytes(path, MaxBytes)
			if (manifestStart.Match(text) || bytes.HasPrefix(text, []byte("{"))) && r.mentionsWanted(text) {
				files = append(files, realPath(path))
			}
		}
		return nil
	})
	r.addUnjudged(root, hiddenFile, files...)
}

var (
	backupName    = regexp.MustCompile(`(\.bak|\.orig|~)$`)
	someContainer = regexp.MustCompile(`\bcontainers["']?\s*:\s*(-|\[\s*\{)`)
)

// mentionsWanted is for text that cannot be parsed, or need not be.
func (r *Reader) mentionsWanted(text []byte) bool {
	text = commentLine.ReplaceAll(text, nil)
	hasPods := !r.WorkloadsAreUnwanted && someContainer.Match(text)
	return mentionsObject(text) && (hasPods || len(r.wantedKindsIn(text)) > 0)
}

func (r *Reader) wantedKindsIn(text []byte) (kinds []string) {
	for kind := range newKindLines(text) {
		if !r.WorkloadsAreUnwanted && isBuiltInWorkload(kind) || slices.Contains(r.WantedKinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// findUnrendered is for a workload that a template has only in an upgrade, or only if lookup finds something.
func (r *Reader) findUnrendered(template *chart.File, path string, rendered []Object) {
	isMissing := func(kind string) bool {
		return !slices.ContainsFunc(rendered, func(o Object) bool { return o.GetKind() == kind })
	}
	for _, other := range otherRenderings {
		var kinds []string
		for _, use := range other.use.FindAllIndex(template.Data, -1) {
			kinds = append(kinds, r.wantedKindsIn(textDependingOn(template.Data, use[0]))...)
		}
		if !slices.ContainsFunc(kinds, isMissing) {
			continue
		}
		if realPaths(r.Excluded)[realPath(path)] {
			r.passOver(path, excluded)
		} else {
			r.addUnjudged(path, other.reason, "") // no Read reaches that file
		}
		return
	}
}

var (
	condition = regexp.MustCompile(`^\{\{-?\s*(else\s+)?(if|with|range)\b`)
	blockEdge = regexp.MustCompile(`\{\{-?\s*(if|with|range|define|block|end)\b`)
)

// textDependingOn returns the block whose condition is at that place. Anything else may set a variable for the rest.
func textDependingOn(template []byte, at int) []byte {
	action, rest := template[max(0, bytes.LastIndex(template[:at], []byte("{{"))):], template[at:]
	if !condition.Match(action) {
		return rest
	}
	depth := 1
	for _, edge := range blockEdge.FindAllSubmatchIndex(rest, -1) {
		if string(rest[edge[2]:edge[3]]) != "end" {
			depth++
		} else if depth--; depth == 0 {
			return rest[:edge[0]]
		}
	}
	return rest
}
