"""What every saveable estimator shares."""

import os
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from apperceive.support.model_file import write_model


class Model(BaseEstimator):
    """An estimator that `save` writes and `apperceive.load` reads back.

    A subclass names its `kind` in the file and lists the `fitted` attributes to store. Both are
    part of the file format.
    """

    kind: ClassVar[str]
    fitted: ClassVar[tuple[str, ...]]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one .npz file, under exactly this name."""
        check_is_fitted(self)
        write_model(path, self.kind, self._state())

    def _state(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False)
        if isinstance(parameters.get("random_state"), np.random.Generator | np.random.RandomState):
            parameters["random_state"] = None
        return {"parameters": parameters, "fitted": {n: getattr(self, n) for n in self.fitted}}

    def _essence(self) -> object:
        """Return what a task's key is made from, which leaves out all that is derived or cached."""
        try:
            check_is_fitted(self)
        except NotFittedError:
            return self
        return self.kind, self._state()

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**state["parameters"])
        for name in cls.fitted:
            setattr(model, name, state["fitted"][name])
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
