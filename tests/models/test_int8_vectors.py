import numpy as np
import pytest
from onnx import TensorProto, helper

from memory_platform.models.int8_vectors import PRODUCT_MODEL, Factor, Int8Vectors


def test_the_product_model_is_one_integer_multiplication():
    kinds = {"row": TensorProto.UINT8, "columns": TensorProto.INT8, "products": TensorProto.INT32}
    *inputs, output = (helper.make_tensor_value_info(name, kind, None) for name, kind in kinds.items())
    node = helper.make_node("MatMulInteger", ["row", "columns"], ["products"])
    graph = helper.make_graph([node], "product", inputs, [output])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    assert model.SerializeToString() == PRODUCT_MODEL


@pytest.mark.parametrize(("count", "dimensions"), [(1, 3), (33, 384), (100, 4_097)])
def test_products_are_right_even_at_the_largest_values(count, dimensions):
    rows = np.random.default_rng(0).choice(np.array([-127, 127], np.int8), (count, dimensions))
    vectors = Int8Vectors.of(rows, np.full(count, 0.5))
    for vector in (rows[0] / 127, -rows[0] / 127, np.ones(dimensions), np.zeros(dimensions)):
        products = vectors.times(Factor.of(vector.astype(np.float32)))
        np.testing.assert_allclose(products, 0.5 * (rows @ vector), rtol=1e-5, atol=0.01)
