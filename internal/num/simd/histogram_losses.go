package simd

// The routines in this file have their twins in fallback/boosting, and give the same bits. Each does as many of the
// first rows as fill its vectors, which may be none, and returns that number.

func eights(n int) int { return vectorLen(n) &^ 7 }

// Binomial sets the negative gradient and Hessian of the log loss of two classes, and the loss itself unless losses is nil.
func Binomial(gradients, hessians, losses, targets, scores []float32) int {
	n := eights(len(targets))
	if n > 0 {
		var values *float32
		if losses != nil {
			values = &losses[:n][0]
		}
		binomialAVX2(&gradients[:n][0], &hessians[:n][0], values, &targets[0], &scores[:n][0], n)
	}
	return n
}

// Softmax sets each row's greatest score, and the total of the exponentials less that. Classes are stride apart in scores.
func Softmax(greatest, total, scores []float32, stride, classes int) int {
	n := eights(len(total))
	if n > 0 {
		softmaxAVX2(&greatest[:n][0], &total[0], &scores[:(classes-1)*stride+n][0], stride, classes, n)
	}
	return n
}

// Multinomial sets the negative gradient and Hessian for one class, from its scores and the results of Softmax.
func Multinomial(gradients, hessians, targets, scores, greatest, total []float32, class int) int {
	n := eights(len(targets))
	if n > 0 {
		multinomialAVX2(&gradients[:n][0], &hessians[:n][0], &targets[0], &scores[:n][0], &greatest[:n][0], &total[:n][0], float32(class), n)
	}
	return n
}

// Weigh sets the pair of each row of positive weight to its gradient and Hessian times that, and returns the
// greatest magnitudes among them.
func Weigh(pairs [][2]float32, gradients, hessians, weights []float32) (n int, gradient, hessian float32) {
	var lanes [2][8]float32
	if n = eights(len(weights)); n > 0 {
		weighAVX2(&pairs[:n][0], &gradients[:n][0], &hessians[:n][0], &weights[0], n, &lanes)
	}
	for i := range lanes[0] {
		gradient, hessian = max(gradient, lanes[0][i]), max(hessian, lanes[1][i])
	}
	return n, gradient, hessian
}

// SumLosses adds each loss times its weight times sign to an ops.LossSum, where those last two have a positive product.
func SumLosses(sum *[3]int64, losses, weights []float32, sign float32) int {
	var lanes [3][4]int64
	n := eights(len(weights))
	if n > 0 {
		sumLossesAVX2(&lanes, &losses[:n][0], &weights[0], sign, n)
	}
	for i, limb := range lanes {
		sum[i] += limb[0] + limb[1] + limb[2] + limb[3]
	}
	return n
}
