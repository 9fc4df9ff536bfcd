package export

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// place is a line of a file. Either may be unknown.
type place struct {
	file string
	line int
}

var (
	// afterFile is what follows a path in our messages and in Helm's: "a.yaml:3", "a.yaml: line 3" or "a.yaml: ".
	afterFile = regexp.MustCompile(`:(?:(?: line )?(\d+)| )`)
	// parserLine is where the parser stopped, in a document that starts on an earlier line.
	parserLine = regexp.MustCompile(`^ \(document \d+\): (?:yaml: )?line (\d+)`)
	// fieldLine ends a message about one field of an object.
	fieldLine = regexp.MustCompile(`^ \(document \d+\): [^\n]* \(line (\d+)\)$`)
)

// placeIn finds the first file that a message names. It goes by the text, since errors come from many libraries
// and are flattened by redaction. Only a file that exists counts, so that "host:443" is not taken for one.
func placeIn(message string) place {
	const searched = 2000
	message = message[:min(len(message), searched)]
	for _, match := range afterFile.FindAllStringSubmatchIndex(message, -1) {
		file := fileAtEnd(message[:match[0]])
		if file == "" {
			continue
		}
		at := place{file: file}
		if parsed := parserLine.FindStringSubmatch(message[match[1]:]); parsed != nil {
			at.line, _ = strconv.Atoi(parsed[1])
		} else if field := fieldLine.FindStringSubmatch(message[match[1]:]); field != nil {
			at.line, _ = strconv.Atoi(field[1])
		} else if match[2] >= 0 {
			at.line, _ = strconv.Atoi(message[match[2]:match[3]])
		}
		return at
	}
	return place{}
}

// fileAtEnd returns the longest run of words at the end of text that is a file's path, or "".
func fileAtEnd(text string) string {
	for {
		if info, err := os.Stat(text); err == nil && info.Mode().IsRegular() {
			return text
		}
		separator := strings.IndexAny(text, " \n(\"")
		if separator < 0 {
			return ""
		}
		text = text[separator+1:]
	}
}

// repositoryPaths gives each file its path from the root of the repository, which is how GitHub knows it.
type repositoryPaths map[string]string

func (known repositoryPaths) of(file string) string {
	if _, found := known[file]; !found && file != "" {
		known[file] = filepath.ToSlash(fromRoot(file))
	}
	return known[file]
}

func fromRoot(file string) string {
	resolved, err := realPath(file)
	if err != nil {
		return filepath.Clean(file) // such as a placeholder of --redact
	}
	workDir, err := realPath(".")
	if err != nil {
		return resolved
	}
	root := repositoryOf(workDir)
	if root == "" { // a workflow may check the repository out below its workspace
		root = repositoryOf(resolved)
	}
	if root == "" {
		root = workDir
	}
	relative, err := filepath.Rel(root, resolved)
	if err != nil {
		return resolved
	}
	return relative
}

// realPath follows links, since only their targets have lines in a repository.
func realPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		workDir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// Join would take ".." back through a link, which the system does not.
		path = workDir + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}

// repositoryOf returns the nearest folder at or above path that has a .git, or "".
func repositoryOf(path string) string {
	for {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return path
		}
		parent := filepath.Dir(path)
		if parent == path {
			return ""
		}
		path = parent
	}
}
