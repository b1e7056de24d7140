/* Kernels for one float image in NCHW order. An element-wise one may work in place. */
#include <math.h>
#include <string.h>

/* How a window moves along one axis. */
typedef struct { int input, output, taps, stride, dilation, pad; } Axis;

void conv(float *y, const float *x, const float *weight, const float *bias,
          int outputs, int inputs_per_group, int groups, Axis rows, Axis columns) {
  for (int output = 0; output < outputs; output++) {
    int first_input = output / (outputs / groups) * inputs_per_group;
    for (int at = 0; at < rows.output * columns.output; at++) {
      const float *tap = weight + output * inputs_per_group * rows.taps * columns.taps;
      float sum = bias ? bias[output] : 0;
      for (int input = first_input; input < first_input + inputs_per_group; input++)
        for (int i = 0; i < rows.taps; i++)
          for (int j = 0; j < columns.taps; j++, tap++) {
            int row = at / columns.output * rows.stride + i * rows.dilation - rows.pad;
            int column = at % columns.output * columns.stride + j * columns.dilation - columns.pad;
            if (row >= 0 && row < rows.input && column >= 0 && column < columns.input)
              sum += *tap * x[(input * rows.input + row) * columns.input + column];
          }
      *y++ = sum;
    }
  }
}

void dense(float *y, const float *x, const float *weight, const float *bias, int inputs, int outputs) {
  for (int output = 0; output < outputs; output++) {
    y[output] = bias ? bias[output] : 0;
    for (int input = 0; input < inputs; input++) y[output] += x[input] * weight[input * outputs + output];
  }
}

void average(float *y, const float *x, int channels, int plane) {
  for (int channel = 0; channel < channels; channel++) {
    float sum = 0;
    for (int i = 0; i < plane; i++) sum += *x++;
    y[channel] = sum / plane;
  }
}

void softmax(float *y, const float *x, int count) {
  float largest = x[0], sum = 0;
  for (int i = 1; i < count; i++) largest = fmaxf(largest, x[i]);
  for (int i = 0; i < count; i++) sum += y[i] = expf(x[i] - largest);
  for (int i = 0; i < count; i++) y[i] /= sum;
}

void add(float *y, const float *a, const float *b, int count) {
  for (int i = 0; i < count; i++) y[i] = a[i] + b[i];
}

void relu(float *y, const float *x, int count) {
  for (int i = 0; i < count; i++) y[i] = fmaxf(x[i], 0);
}

void hard_swish(float *y, const float *x, int count) {
  for (int i = 0; i < count; i++) y[i] = x[i] * fminf(fmaxf(x[i] / 6 + 0.5f, 0), 1);
}

void copy(float *y, const float *x, int count) {
  memcpy(y, x, count * sizeof *x);
}
