package reports

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestTheSignersNameIsSignedAndShownAsItsOwnStatement(t *testing.T) {
	g, key := NewWithT(t), newKey(t)
	dir := written(t, key, func(r *Report, _ Files) { r.Signer.Name = "Zoë <b>|" })
	for _, page := range []string{HTMLFile, SummaryFile} {
		g.Expect(string(readFile(t, dir, page))).To(And(
			MatchRegexp(`Zoë.*own statement`), Not(ContainSubstring("Zoë <b>")), Not(ContainSubstring("Time stamp"))), page)
	}
	verified, err := Verify(dir, &key.PublicKey, judgeSample)
	g.Expect(err).To(Succeed())
	g.Expect(verified.Who()).To(Equal(
		"the key " + verified.Report.Signer.Fingerprint + `; "Zoë <b>|", by the signer's own statement`))
	g.Expect(verified.When()).To(HaveSuffix("by the signer's own clock"))
}

func TestAKeyCannotClaimAnIdentityOrATrustedTime(t *testing.T) {
	key := newKey(t)
	for signer, want := range map[Signer]string{
		{Identity: "ci@example.com", Issuer: "https://example.com"}: "not the signature's",
		{Issuer: "https://example.com"}:                             "not the signature's",
		{Timestamped: true}:                                         "a time stamp was added or removed",
		{Logged: true}:                                              "a log entry was added or removed",
	} {
		dir := written(t, key, func(r *Report, _ Files) { r.Signer = signer })
		NewWithT(t).Expect(verifyError(dir, key)).To(MatchError(ContainSubstring(want)))
	}
}

func TestAReportCannotNameAnotherKey(t *testing.T) {
	g, key, named := NewWithT(t), newKey(t), newKey(t)
	report, files, err := Read(written(t, key, func(*Report, Files) {}))
	g.Expect(err).To(Succeed())
	dir := t.TempDir()
	g.Expect(WriteWith(dir, report, files, &named.PublicKey, signWithKey(key))).To(Succeed())
	g.Expect(verifyError(dir, key)).To(MatchError(ContainSubstring("names a key that is not the signature's")))
}

func TestASigningFailureIsNoPassAndHidesNoRefutation(t *testing.T) {
	for verdict, want := range map[Verdict]Result{Proven: Incomplete, Refuted: Failed} {
		report := Report{Signer: Signer{Failure: "it is down"}, Claims: []Claim{{Level: Required, Verdict: verdict}}}
		NewWithT(t).Expect(report.Conclude()).To(Equal(want))
		NewWithT(t).Expect(report.Caveats()).To(ContainElement(HaveSuffix("it is down")))
	}
}

func TestAReportWhoseClockDisagreesWithItsTimeStampSaysSo(t *testing.T) {
	stamped := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	const trusted = "no later than 2026-01-02 03:04:05 UTC, according to the log"
	for offset, want := range map[time.Duration]string{
		-time.Minute: trusted,
		time.Hour:    trusted + "; but the report says 2026-01-02 04:04:05 UTC, by the signer's own clock",
		-time.Hour:   trusted + "; but the report says 2026-01-02 02:04:05 UTC, by the signer's own clock",
	} {
		verified := Verified{Report: &Report{FinishedAt: stamped.Add(offset)}}
		verified.Time, verified.TimeSource = stamped, "the log"
		NewWithT(t).Expect(verified.When()).To(Equal(want))
	}
}
