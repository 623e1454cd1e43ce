"""Every model by name, and `sample`. Importing a model's module lists it."""

from typing import Any

from unflip.checks import one_of, whole_number
from unflip.choosing import choose
from unflip.messages import describe_error
from unflip.models import blocks, lfr, network  # noqa: F401
from unflip.models.base import MODELS, Instance, Model
from unflip.models.generated import OwnModel
from unflip.models.planted.model import Planted
from unflip.own.generators import keeping_global_generators
from unflip.parameters.choices import Choice, only
from unflip.relations.costs import STORAGES


def find_models(value: Any, **keywords: Any) -> list[Choice[Model]]:
    """The keywords are further parameters of each."""
    choices: list[Choice[Model]] = choose("model", value, MODELS, OwnModel.of)
    return [choice.adding(**keywords) for choice in choices]


def sample(
    n: int | None = None,
    p: float | str | None = None,
    epsilon: float | None = None,
    *,
    model: Any = Planted.name,
    seed: int = 0,
    trial: int = 0,
    shuffle: bool = True,
    storage: str = "auto",
    **parameters: Any,
) -> Instance:
    """Draw one trial of the sweep with these parameters.

    Parameters
    ----------
    n
        The number of items.
    p
        The chance that a pair is flipped: a number, or a formula in n and `t`. Default: '1/n'.
    epsilon
        The smallest class's share. Default: 0.3, with random sizes.
    model
        'planted', whose parameters these are, or another as NAME(key=value, ...); a callable
        (n, rng, ...) that returns a relation and its labels; or what `vary` gives.
    seed
        With the parameters and the trial, it decides the instance.
    trial
        Which trial of that sweep.
    shuffle
        If false, the items of each class are consecutive.
    storage
        'auto', 'dense' or 'sparse'. It changes no result.
    **parameters
        `sizes` fixes the classes' proportions, or `classes` makes that many equal ones. `p_in` and
        `p_out`, in place of p, are the chances of a link inside classes and across. `seen` is the
        chance that a pair is seen at all. These rates and `classes` may be formulas too. `t` is the
        formulas' free parameter.

    Returns
    -------
    An `Instance`, with the true `labels` and the noisy `relation`.

    Examples
    --------
    >>> unflip.sample(6, p=0, sizes=[1, 2], shuffle=False).labels.tolist()
    [0, 0, 1, 1, 1, 1]
    """
    choice = only("model", find_models(model, n=n, p=p, epsilon=epsilon, **parameters))
    chosen, trial = choice.kind.at(choice.written, seed), whole_number("trial", trial, 0)
    chosen.check()
    storage = chosen.choose_storage(one_of("storage", storage, STORAGES), scored=False)
    if isinstance(chosen, Planted):
        return Instance.of(chosen, trial, *chosen.sample(trial, storage, bool(shuffle)))
    if not shuffle:
        raise ValueError(f"only planted can keep its classes consecutive, and not {chosen.name}")
    try:
        with keeping_global_generators():
            return Instance.of(chosen, trial, *chosen.sample(trial, storage))
    except Exception as error:
        cause = f"the model went wrong in trial {trial} at {chosen}: {describe_error(error)}"
        raise ValueError(cause) from error
