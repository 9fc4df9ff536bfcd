package doctor

import (
	"fmt"
	"strings"

	"github.com/haruspex/haruspex/internal/host"
)

// Room is space that a run is about to use.
type Room struct {
	For, Dir string
	Bytes    uint64
}

// Disk checks that each file system has the room that is wanted of it, all uses added up.
func Disk(wanted ...Room) Findings {
	type demand struct {
		disk  host.Disk
		bytes uint64
		uses  []string
	}
	var demands []*demand
	byDevice := map[string]*demand{}
	for _, room := range wanted {
		disk, err := host.DiskOf(room.Dir)
		if err != nil {
			continue // an engine's folder may be closed to us; a full disk still names itself later
		}
		if byDevice[disk.Device] == nil {
			byDevice[disk.Device] = &demand{disk: disk}
			demands = append(demands, byDevice[disk.Device])
		}
		d := byDevice[disk.Device]
		d.bytes, d.uses = d.bytes+room.Bytes, append(d.uses, fmt.Sprintf("%s (%s)", room.For, room.Dir))
	}
	var findings Findings
	for _, d := range demands {
		finding := passed("disk", fmt.Sprintf("%s free, %s needed for %s",
			size(d.disk.Free), size(d.bytes), strings.Join(d.uses, ", ")))
		if d.disk.Free < d.bytes {
			finding.Status, finding.Detail = Missing, "the disk is too full: "+finding.Detail
			finding.Fix = "free some space, or point --out or HARUSPEX_CACHE_DIR at another disk"
		}
		findings = append(findings, finding)
	}
	return findings
}

func size(bytes uint64) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
}
