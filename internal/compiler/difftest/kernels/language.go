package kernels

import "github.com/celer/celer/kernel"

// A journal records the order of the calls to note.
type journal struct{ digits uint64 }

func (j *journal) note(digit int) int {
	j.digits = j.digits*11 + uint64(digit)
	return digit
}

func (j *journal) pair(a, b int) (first, second int) {
	first, second = j.note(b), j.note(a)
	return second, first
}

func doubled(a [3]int) [3]int {
	for i := range a {
		a[i] *= 2
	}
	return a
}

//celer:kernel
func order(at kernel.Item1, out kernel.View1[[8]int]) {
	var j journal
	var r [8]int
	n := at.X
	r[j.note(0)] = j.note(1) - j.note(2)*j.note(3)
	if j.note(n%2) == 0 && j.note(n%3) == 0 || j.note(4) < n%7 {
		r[j.note(1)] += j.note(5)
	}
	switch j.note(n % 4) {
	case j.note(0), j.note(1):
		j.note(6)
	case j.note(2):
		j.note(7)
	}
	i, a := n%3, [3]int{n, n + 1, n + 2}
	i, a[i] = (i+1)%3, -1
	a[0], a[i] = a[i], a[0]
	for k, v := range a { // it ranges over a copy
		a[(k+1)%3] += v
	}
	for k, v := range &a {
		a[(k+1)%3] += v
	}
	a = [3]int{a[2], a[0], a[1]}
	b := doubled(a)
	r[2], r[3] = j.pair(j.pair(a[0], b[1]))
	limit := n % 5
	for k := range limit {
		limit++
		k += 2
		r[4] += k
	}
	for k := 0; k < limit; k += j.note(2) {
		limit--
	}
	p := &a[i]
	i = 0
	*p += 100
	r[5], r[6], r[7] = limit+i, a[0]+3*a[1]+7*a[2], int(j.digits)
	out.Set(n, r)
}

type padded struct {
	Flag   bool
	Mass   float64
	Small  int8
	Counts [3]uint16
	Inner  struct {
		Tag  uint8
		Grid [2][3]int32
	}
	Last uint8
}

//celer:kernel
func records(at kernel.Item1, out, in kernel.View1[padded], tiny kernel.View1[[3]uint8], one kernel.View0[int16], model padded, on bool) {
	p := in.At(at.X)
	q := p
	q.Counts[at.X%3] += model.Counts[(at.X+1)%3] + uint16(one.At())
	q.Inner.Grid[at.X%2], q.Flag = model.Inner.Grid[1], q.Flag != on
	same := p
	q.Last += flags(p == q, p == same, p.Inner != model.Inner, p.Counts == [3]uint16{})
	if at.X%4 == 0 {
		out.Ref(at.X).Inner.Grid[1][at.X%3]++
		out.Ref(at.X).Small = p.Small + model.Small
	} else {
		out.Set(at.X, q)
	}
	tiny.Ref(at.X)[int(p.Last)%3] ^= model.Last
}

func firstFactor(n int) (factor int, found bool) {
	for factor = 2; factor*factor <= n; factor++ {
		if n%factor == 0 {
			return factor, true
		}
	}
	return
}

//celer:kernel
func control(at kernel.Item1, out kernel.View1[int]) {
	n, sum := at.X, 0
rows:
	for i := range 6 {
		for k := 9; k >= i; k -= 2 {
			switch {
			case (n+i*k)%11 == 0:
				continue rows
			case (n+k)%17 == 0:
				break rows
			default:
				if k == n%8 {
					break
				}
				sum += 3
				fallthrough
			case k == 5:
				sum *= 3
			case k == 3:
				continue
			}
			sum += k
		}
		sum ^= i
	}
	for small := uint8(250); small != uint8(n%7); small++ {
		sum += int(small)
	}
	for value := n + 1; value != 1; sum++ {
		if value%2 == 0 {
			value /= 2
		} else if value = 3*value + 1; value > 500 {
			break
		}
	}
	if factor, found := firstFactor(n); found {
		sum += 1000 * factor
	} else if n%3 == 1 {
		return
	}
	out.Set(n, sum)
}
