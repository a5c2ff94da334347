"""Each module against its equation in the DIC paper, worked again in NumPy one vector at a time."""

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax

from dic_models.captioning.attention import AttentionOnAttention, TopDownAttention
from dic_models.captioning.config import VARIANTS, Schedule
from dic_models.captioning.expectation import SHARPNESS, expectation
from dic_models.regions.batch import RegionBatch
from dic_models.training.steps import build_optimiser, set_learning_rate
from tests.dic_models import toys


def weights(module):
    return {name: tensor.double().numpy() for name, tensor in module.state_dict().items()}


def close(tensor, array):
    np.testing.assert_allclose(tensor.detach().numpy(), array, atol=1e-5)


def expt(dictionary, h):
    p = softmax([entry @ h for entry in dictionary])
    return sum(p_k * entry for p_k, entry in zip(p, dictionary, strict=True)), p


def top_down(w, regions, h):
    alpha = softmax([w["score.weight"][0] @ np.tanh(w["region.weight"] @ x + w["query.weight"] @ h) for x in regions])
    return alpha @ regions, alpha


def attention_on_attention(w, regions, h, heads=2):
    outputs, alphas = [], []
    for w1, w2, w3 in zip(*(np.split(w[f"{name}.weight"], heads) for name in ("query", "key", "value")), strict=True):
        alphas.append(softmax([(w1 @ h) @ (w2 @ x) / np.sqrt(len(w1)) for x in regions]))
        outputs.append(alphas[-1] @ regions @ w3.T)
    v = w["mlp.weight"] @ w["combine.weight"] @ np.concatenate(outputs) + w["mlp.bias"]
    v = np.where(v > 0, v, 0.01 * v)

    def affine(name):
        w_h, w_x = np.split(w[f"{name}.weight"], 2, axis=1)
        return w_h @ h + w_x @ v + w[f"{name}.bias"]

    return affine("information") * expit(affine("gate")), np.mean(alphas, axis=0)


def lstm(w, x, state):
    h, c = state
    i, f, g, o = np.split(w["weight_ih"] @ x + w["bias_ih"] + w["weight_hh"] @ h + w["bias_hh"], 4)
    c = expit(f) * c + expit(i) * np.tanh(g)
    return expit(o) * np.tanh(c), c


def test_expectation_is_equation_25():
    torch.manual_seed(0)
    dictionary, h = torch.randn(7, 4), torch.randn(1, 4)
    for ours, worked in zip(expectation(dictionary, h), expt(dictionary.numpy(), h[0].numpy()), strict=True):
        close(ours[0], worked)


@pytest.mark.parametrize(
    ("make", "equation"),
    [(lambda: TopDownAttention(8, 5), top_down), (lambda: AttentionOnAttention(8, 2), attention_on_attention)],
    ids=["equation 27", "equation 28"],
)
def test_attention_follows_its_equation_and_ignores_padding(make, equation):
    torch.manual_seed(0)
    module, regions, h = make(), torch.randn(1, 5, 8), torch.randn(1, 8)
    attended, alpha = module(*module.prepare(regions), torch.tensor([[True] * 3 + [False] * 2]), h)
    worked, worked_alpha = equation(weights(module), regions[0, :3].numpy(), h[0].numpy())
    close(attended[0], worked)
    close(alpha[0], [*worked_alpha, 0, 0])


def test_triples_are_embedded_by_equation_16():
    decoder = toys.decoder(standardised_dictionaries=False)
    torch.nn.init.normal_(decoder.dictionaries.keyword_offsets)
    w, entries = weights(decoder), decoder.entries()

    def keyword(word):
        offset = w["dictionaries.keyword_offsets"][toys.VOCABULARY.keywords.index(word)]
        return w["words.weight"][toys.WORDS.index(word)] + offset

    close(entries["S"], [keyword(word) for word in toys.VOCABULARY.keywords])
    for z, (subject, relation, object_) in zip(entries["Z"], toys.TRIPLES, strict=True):
        e_p = w["dictionaries.relations"][["AtLocation", "CapableOf"].index(relation)]
        joined = np.concatenate([keyword(subject), e_p, keyword(object_)])
        close(z, np.maximum(w["dictionaries.triple.weight"] @ joined + w["dictionaries.triple.bias"], 0))


def test_entries_are_centred_and_of_one_length_and_atoms_pass_through_the_regions_layer():
    decoder = toys.decoder()
    w = weights(decoder)
    embedded = np.maximum(w["dictionaries.visual"] @ w["regions.features.weight"].T + w["regions.features.bias"], 0)
    plain = {
        "S": w["words.weight"][[toys.WORDS.index(word) for word in toys.VOCABULARY.keywords]],
        "X": (embedded - embedded.mean(1, keepdims=True)) / (embedded.var(1, keepdims=True) + 1e-5) ** 0.5,
    }
    for name, entries in plain.items():
        centred = entries - entries.mean(0)
        close(decoder.entries()[name], 16**0.5 * centred / np.linalg.norm(centred, axis=1, keepdims=True))


@torch.no_grad()
def test_no_growth_of_the_query_can_collapse_z():
    decoder = toys.decoder()
    memory, word = decoder.encode(RegionBatch.of([toys.regions(3)], toys.CPU)), decoder.words.weight[:1]
    before = decoder.step(memory, decoder.entries(), decoder.start(memory), word).drawn["Z"]
    for weight in decoder.triple_query.parameters():
        weight *= 1000
    close(decoder.step(memory, decoder.entries(), decoder.start(memory), word).drawn["Z"], before.numpy())


@pytest.mark.parametrize("seed", range(3))
@torch.no_grad()
def test_the_picture_starts_about_as_strong_in_aoa_as_in_top_down_attention(seed):
    torch.manual_seed(seed)
    regions, query, present = torch.randn(2, 32, 6, 256), torch.randn(32, 256) / 10, torch.ones(32, 6, dtype=torch.bool)

    def strength(module):
        one, other = (module(*module.prepare(picture), present, query)[0] for picture in regions)
        return (one - other).norm()

    assert strength(AttentionOnAttention(256, 8)) > strength(TopDownAttention(256, 128)) / 3


@pytest.mark.parametrize("four_lstms", [False, True])
@pytest.mark.parametrize("variant", ["ud", "ud-dic", "aoa-dic"])
@torch.no_grad()
def test_the_decoder_is_equation_26(variant, four_lstms):
    decoder = toys.decoder(variant, separate_queries=four_lstms)
    row = VARIANTS[variant]
    assert len(decoder.queries) == (row.lstms or (1 + len(row.expectations) if four_lstms else 1))
    batch, caption = RegionBatch.of([toys.regions(3)], toys.CPU), [2, 6, 9, 0]
    regions, w = decoder.regions(batch)[0].numpy(), weights(decoder)
    entries = {name: tensor.numpy() for name, tensor in decoder.entries().items()}
    attend = attention_on_attention if variant.startswith("aoa") else top_down

    zero = np.zeros(16)
    states, g_state, o, worked = [(zero, zero)] * len(decoder.queries), (zero, zero), zero, []
    for previous in [0, *caption[:-1]]:
        u = np.concatenate([regions.mean(0), w["words.weight"][previous], o])
        states = [lstm(weights(cell), u, state) for cell, state in zip(decoder.queries, states, strict=True)]
        h = [hidden for hidden, _ in states]
        h1, *others = h if len(h) > 1 else h * 4
        inputs = [x_hat := attend(weights(decoder.attention), regions, h1)[0]]
        for name, query in zip(row.expectations, others, strict=False):
            if name == "Z":
                query = w["triple_query.weight"] @ np.concatenate([x_hat, query]) + w["triple_query.bias"]
            inputs.append(expt(entries[name], SHARPNESS * query / np.linalg.norm(query) / 16**0.5)[0])
        joined = np.concatenate(inputs + h)
        if variant.startswith("aoa"):
            value, gate = np.split(w["g.weight"] @ joined + w["g.bias"], 2)
            o = value * expit(gate)
        else:
            o, _ = g_state = lstm(weights(decoder.g), joined, g_state)
        worked.append(w["words.weight"] @ o + w["word_bias"])

    logits, targets = decoder(batch, [caption], [0])
    close(logits.data, worked)
    assert targets.data.tolist() == caption


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("rate", "aoa_rate"), [(3e-3, 3e-4), (1e-4, 1e-4)])
def test_only_the_dictionaries_and_attention_on_attention_learn_more_slowly(variant, rate, aoa_rate):
    decoder, schedule = toys.decoder(variant), Schedule(learning_rate=rate, decay="steps")
    slower = {"dictionaries": rate / 10, "attention": aoa_rate if variant.startswith("aoa") else rate}
    optimiser = build_optimiser(decoder, schedule)
    set_learning_rate(optimiser, schedule, epochs_done=5.5)
    rates = {id(weight): group["lr"] for group in optimiser.param_groups for weight in group["params"]}
    for name, weight in decoder.named_parameters():
        assert rates[id(weight)] == pytest.approx(0.8 * slower.get(name.split(".")[0], rate))


@pytest.mark.parametrize("variant", ["ud-dic", "aoa-dic"])
def test_the_optimiser_numbers_the_weights_as_resume_files_do(variant):
    decoder = toys.decoder(variant)
    named = sorted(decoder.named_parameters(), key=lambda pair: 2 if "dictionaries." in pair[0] else pair[1].ndim == 1)
    held = [weight for group in build_optimiser(decoder, Schedule()).param_groups for weight in group["params"]]
    assert [id(weight) for weight in held] == [id(weight) for _, weight in named]
