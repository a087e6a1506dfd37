"""Kinds of JAX program, each with the shapes of its float32 arguments."""

import jax
import jax.numpy as jnp
from jax import lax

MODELS = {}


def model(*shapes):
    def enter(function):
        MODELS[function.__name__] = function, shapes
        return function

    return enter


def compiled(name):
    function, shapes = MODELS[name]
    return jax.jit(function).lower(*map(jnp.ones, shapes)).compile()


@model((32, 64), (64, 128), (128, 10))
def mlp(x, first, second):
    return jax.nn.softmax(jax.nn.gelu(x @ first) @ second)


@model((4, 3, 16, 16), (8, 3, 3, 3), (16, 8, 3, 3))
def cnn(x, first, second):
    x = jax.nn.relu(lax.conv_general_dilated(x, first, (1, 1), "SAME"))
    x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
    return lax.conv_general_dilated(x, second, (2, 2), "SAME").mean((2, 3))


@model((4, 3, 16, 16), (8, 3, 3, 3), (16, 8, 3, 3))
def cnn_gradient(*arguments):
    return jax.grad(lambda *each: (cnn(*each) ** 2).sum(), (0, 1, 2))(*arguments)


@model((2, 9, 9, 4), (4, 4, 4, 6))
def transposed_convolution(x, kernel):
    return lax.conv_transpose(x, kernel, (3, 2), "SAME")


@model((2, 8, 20, 20), (16, 1, 3, 3))
def dilated_depthwise_gradient(x, kernel):
    def loss(x, kernel):
        steps = (2, 1), ((2, -1), (3, 3)), None, (2, 3)
        return jnp.sin(lax.conv_general_dilated(x, kernel, *steps, feature_group_count=8)).sum()

    return jax.grad(loss, (0, 1))(x, kernel)


@model((2, 4, 32, 16), (2, 4, 32, 16), (2, 4, 32, 16))
def attention(q, k, v):
    scores = jnp.where(jnp.tri(32, dtype=bool), jnp.einsum("bhqd,bhkd->bhqk", q, k), -1e9)
    return jax.nn.softmax(scores) @ v


@model((16, 64), (64,), (64, 64))
def layer_norm_gradient(x, scale, w):
    return jax.grad(lambda *each: (jax.nn.standardize(each[0]) * each[1] @ w).var(), (0, 1))(
        x, scale
    )


@model((1000, 32), (64,))
def embedding_gradient(table, tokens):
    return jax.value_and_grad(lambda t: jnp.tanh(t[tokens.astype(int)]).sum())(table)


@model((1000, 1000), ())
def row(x, index):
    return x[index.astype(int)] * 2


@model((50, 8, 32), (32, 32))
def rnn(xs, w):
    return lax.scan(lambda h, x: (jnp.tanh(h @ w + x),) * 2, xs[0], xs)


@model((20, 8, 32), (32, 32))
def rnn_gradient(xs, w):
    return jax.grad(lambda w: rnn(xs, w)[1].sum())(w)


@model((64, 64), ())
def branches(x, choice):
    return lax.cond(choice > 0, lambda: x @ x, lambda: jnp.exp(x) + x.T)


@model((32, 100))
def sorting(x):
    return jnp.sort(x), jnp.argsort(x, 0), jnp.argmax(x, 1), lax.top_k(x, 5), jnp.cumsum(x, 1)


@model((6, 500))
def sorting_in_a_loop(xs):
    def step(total, x):
        keys, values = lax.sort_key_val(total, x)
        return keys + values + total + x, None

    return lax.scan(step, xs[0], xs)[0]


@model((16, 100))
def spectrum(x):
    return jnp.fft.irfft(jnp.fft.rfft(x) * 2), abs(jnp.fft.fft2(x))


@model((48, 48), (48, 4))
def linear_algebra(a, b):
    return jnp.linalg.cholesky(a @ a.T), jnp.linalg.solve(a, b)


@model((64, 64))
def dropout(x):
    key = jax.random.key(x[0, 0].astype(int))
    return jax.random.bernoulli(key, 0.9, x.shape) * x + jax.random.normal(key, x.shape)


@model((128, 128))
def stencil(u):
    def step(_, u):
        return u.at[1:-1, 1:-1].set((u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4)

    return jnp.pad(lax.fori_loop(0, 7, step, u), 1)[::-1].astype(jnp.bfloat16)
