package reports

import "github.com/haruspex/haruspex/internal/report/flows"

// flowTable is the matrix of `check egress` as a list.
type flowTable struct {
	Rows    []flowRow
	LeftOut int
	Notes   []string
}

// flowRow has no From if that is the same as in the row above.
type flowRow struct{ From, Answer, To string }

// matrixOf returns the matrix that a claim of the report has as evidence, or nil.
func matrixOf(r *Report, files Files) *flows.Matrix {
	for _, c := range r.Claims {
		if matrix := flows.Of(files[c.Evidence]); matrix != nil {
			return matrix
		}
	}
	return nil
}

func flowRows(matrix *flows.Matrix, mostNames int) (rows []flowRow) {
	for _, row := range matrix.Rows() {
		from := flows.Some(row.From, mostNames)
		for _, line := range row.Lines {
			rows, from = append(rows, flowRow{from, line.Answer, flows.Some(line.To, mostNames)}), ""
		}
	}
	return rows
}

// flowTableOf keeps the table to a part of what GitHub takes as a job summary.
func flowTableOf(r *Report, files Files) *flowTable {
	const mostNames, maxSize = 50, 256 << 10
	matrix := matrixOf(r, files)
	if matrix == nil {
		return nil
	}
	table, size := &flowTable{Notes: matrix.Notes}, 0
	for _, row := range flowRows(matrix, mostNames) {
		if size += len(row.From) + len(row.Answer) + len(row.To); size > maxSize {
			table.LeftOut++
		} else {
			table.Rows = append(table.Rows, row)
		}
	}
	return table
}

type htmlFlows struct {
	flowTable
	Picture flows.Picture
}

func (f htmlFlows) IsBrief() bool { return len(f.Rows) <= briefRows }

func htmlFlowsOf(r *Report, files Files) *htmlFlows {
	matrix := matrixOf(r, files)
	if matrix == nil {
		return nil
	}
	return &htmlFlows{flowTable{Rows: flowRows(matrix, flows.MaxEndpoints), Notes: matrix.Notes}, matrix.Picture()}
}
