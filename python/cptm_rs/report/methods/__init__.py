"""The report's methods text and its references."""

from cptm_rs.report.methods.comparisons import describe_comparisons, describe_summary
from cptm_rs.report.methods.fit import describe_fit
from cptm_rs.report.results import ModelResults

_REFERENCES = {
    "Bell and McCaffrey 2002": (
        "Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in standard errors for linear "
        "regression with multi-stage samples. Survey Methodology 28(2)."
    ),
    "Benjamini and Hochberg 1995": (
        "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate: a practical "
        "and powerful approach to multiple testing. Journal of the Royal Statistical Society B "
        "57(1)."
    ),
    "Blei et al. 2003": (
        "Blei, D. M., Ng, A. Y. and Jordan, M. I. (2003). Latent Dirichlet allocation. Journal of "
        "Machine Learning Research 3."
    ),
    "Fang et al. 2012": (
        "Fang, Y., Si, L., Somasundaram, N. and Yu, Z. (2012). Mining contrastive opinions on "
        "political texts using cross-perspective topic model. Proceedings of WSDM."
    ),
    "Foulds et al. 2013": (
        "Foulds, J., Boyles, L., DuBois, C., Smyth, P. and Welling, M. (2013). Stochastic "
        "collapsed variational Bayesian inference for latent Dirichlet allocation. Proceedings of "
        "KDD."
    ),
    "Gentzkow et al. 2019": (
        "Gentzkow, M., Shapiro, J. M. and Taddy, M. (2019). Measuring group differences in "
        "high-dimensional choices: method and application to congressional speech. Econometrica "
        "87(4)."
    ),
    "Hutto and Gilbert 2014": (
        "Hutto, C. J. and Gilbert, E. (2014). VADER: a parsimonious rule-based model for sentiment "
        "analysis of social media text. Proceedings of ICWSM."
    ),
    "Westfall and Young 1993": (
        "Westfall, P. H. and Young, S. S. (1993). Resampling-Based Multiple Testing. Wiley."
    ),
}


def describe_methods(results: ModelResults) -> list[str]:
    """Return the paragraphs on the fit, the comparisons and the summary's tests."""
    paragraphs = [
        describe_fit(results.fitted, results.date_range),
        " ".join(describe_comparisons(results)),
        " ".join(describe_summary(results)),
    ]
    return list(filter(None, paragraphs))


def list_references(paragraphs: list[str]) -> list[str]:
    """Return the works that `paragraphs` cite."""
    text = " ".join(paragraphs)
    return [reference for citation, reference in _REFERENCES.items() if citation in text]
