from sklearn.utils.estimator_checks import parametrize_with_checks

from fieldsense import learners

SMALL = {
    "KernelELMClassifierCV": {"Cs": (1.0, 10.0), "cv": 2},
}


@parametrize_with_checks([getattr(learners, name)(**SMALL.get(name, {})) for name in learners.__all__])
def test_estimator_keeps_the_scikit_learn_contract(estimator, check):
    check(estimator)
