"""Displays, tables, pictures and plots, and the headers of xeus."""

import base64
import io
import sys

import pytest
from PIL import Image

INCLUDE = "#include <livecxx/display.hpp>\nusing namespace livecxx;\n"


def picture(bundle):
    return Image.open(io.BytesIO(base64.b64decode(bundle["image/png"], validate=True)))


def published(kernel, code):
    """The outputs of a cell, each as its kind, its text and its display id."""
    outputs = []
    for kind, content in kernel.messages(kernel.client.execute(code)):
        if kind not in ("status", "execute_input"):
            text = content.get("text") or content.get("data", {}).get("text/plain")
            outputs.append((kind, text, content.get("transient", {}).get("display_id")))
    return outputs


def test_displays_keep_their_order_with_stdout(kernel):
    code = """std::cout << "a"; display(1, "slot"); printf("b"); clear_output(true);
              display(2, "slot", true); std::cout << "c";"""
    assert published(kernel, INCLUDE + code) == [
        ("stream", "a", None),
        ("display_data", "(int) 1", "slot"),
        ("stream", "b", None),
        ("clear_output", None, None),
        ("update_display_data", "(int) 2", "slot"),
        ("stream", "c", None),
    ]


def test_documents(run):
    code = """display(html("<b>é</b>")); display(latex("x^2")); display(svg("<svg/>"));
              markdown("# Title")"""
    outcome = run(INCLUDE + code)
    html, latex, svg = outcome.displays
    assert html["text/html"] == "<b>é</b>"
    assert latex["text/latex"] == "$$x^2$$"
    assert svg["image/svg+xml"] == "<svg/>"
    assert outcome.bundle == {"text/plain": "# Title", "text/markdown": "# Title"}


def test_pictures_from_pixels(run):
    run(INCLUDE + "struct Rgb { unsigned char r, g, b; };")
    grey = picture(run('image(std::vector{0.0, 0.5, 2.0, std::nan("")}, 2, 2)').bundle)
    assert (grey.mode, grey.tobytes()) == ("L", bytes([0, 128, 255, 0]))
    colour = picture(run("image(std::vector<Rgb>{{1, 2, 3}, {4, 5, 6}}, 1, 2)").bundle)
    assert (colour.size, colour.getpixel((0, 1))) == ((1, 2), (4, 5, 6))
    assert picture(run('image("rgba", 1, 1, 4)').bundle).mode == "RGBA"
    assert "5 values are not 2 x 2 pixels" in run.fails("image(std::vector<int>(5), 2, 2)")


def test_pictures_from_files_and_bytes(run, tmp_path):
    Image.new("RGB", (3, 2)).save(tmp_path / "a b.png")
    (tmp_path / "notes.txt").write_text("words")
    assert picture(run(INCLUDE + 'image("a b.png")').bundle).size == (3, 2)
    run("""#include <fstream>
           std::ifstream file("a b.png");
           std::vector<char> bytes(std::istreambuf_iterator<char>(file), {});""")
    assert picture(run("image(bytes)").bundle).size == (3, 2)
    assert "cannot read absent.png: No such file" in run.fails('image("absent.png")')
    assert "notes.txt is not PNG" in run.fails('image("notes.txt")')


def test_a_progress_bar_is_cheap_and_ends_full(run):
    outcome = run(
        INCLUDE
        + """progress bar(100000, "<work>");
             #pragma omp parallel for
             for (int i = 0; i < 100000; ++i) bar.advance();"""
    )
    assert 2 <= len(outcome.displays) < 1000
    assert "100000/100000 (100%)" in outcome.displays[-1]["text/plain"]
    assert "&lt;work&gt; <progress" in outcome.displays[-1]["text/html"]


def test_a_progress_bars_label_is_no_formula(run):
    outcome = run(INCLUDE + 'progress bar(1, "$1 to $2");')
    assert "<code>$1 to $2</code>" in outcome.displays[0]["text/html"]


def test_a_string_that_holds_svg_is_no_path(run):
    assert run(INCLUDE + 'image(std::string("<svg/>"))').bundle["image/svg+xml"] == "<svg/>"


def test_a_range_of_structs_gets_an_escaped_table(run):
    run("struct Row { std::string name; int n; };")
    table = run('std::vector<Row>(101, {"<script>&", 7})').bundle["text/html"]
    assert "<th>name</th><th>n</th>" in table
    assert "<td>&quot;&lt;script&gt;&amp;&quot;</td><td>7</td>" in table
    assert "<script>" not in table
    assert "... 1 more" in table


def test_only_a_rectangle_of_numbers_is_a_matrix(run):
    assert "<td>3</td><td>4</td>" in run("int m[2][2]{1, 2, 3, 4};\nm").bundle["text/html"]
    assert run("std::vector<std::vector<int>>{{1, 2}, {3}}").mimes == {"text/plain"}


def test_eigen(run):
    run.session.optimisation = 0
    small = run("#include <eigen3/Eigen/Core>\nEigen::MatrixXi m{{1, 2}, {3, 4}};\nm * m")
    assert small.result.endswith(")\n 7 10\n15 22")
    assert "<td>15</td><td>22</td>" in small.bundle["text/html"]
    assert run("Eigen::MatrixXi()").result == "(Eigen::MatrixXi) {}"
    assert "... 900 more" in run("Eigen::MatrixXi(Eigen::MatrixXi::Ones(1000, 2))").result


def test_a_notebook_for_xeus(run):
    run.session.optimisation = 0
    run("""
        #include "xcpp/xdisplay.hpp"
        #include "xtl/xbase64.hpp"
        namespace nl = nlohmann;
        namespace im {
        struct image { std::string bytes; };
        nl::json mime_bundle_repr(const image &i) {
          auto bundle = nl::json::object();
          bundle["image/png"] = xtl::base64encode(i.bytes);
          return bundle;
        }
        std::ostream &operator<<(std::ostream &out, const image &) { return out << "picture"; }
        }""")
    outcome = run("""
        for (std::string bytes : {"", "a", "ab", "abc", "\\xff\\xfe\\xfd\\xfc"})
          xcpp::display(im::image{xeus::base64decode(xeus::base64encode(bytes))},
                        xeus::new_xguid());
        xcpp::clear_output(true);""")
    decoded = [base64.b64decode(bundle["image/png"], validate=True) for bundle in outcome.displays]
    assert decoded == [b"", b"a", b"ab", b"abc", b"\xff\xfe\xfd\xfc"]
    odd = run("""struct Odd {};
        nl::json mime_bundle_repr(Odd) {
          return {{"text/plain", {1, 2}}, {"text/html", {"<b>", "a", "</b>"}}, {"image/png", 5},
                  {"application/json", {1, 2}}};
        }
        Odd{}""")
    assert odd.bundle == {
        "text/plain": "(Odd) {}",
        "text/html": "<b>a</b>",
        "application/json": [1, 2],
    }
    nested = run('std::vector{im::image{"abc"}}')
    assert nested.result.endswith("{ picture }")
    assert "data:image/png;base64,YWJj" in nested.bundle["text/html"]


def test_a_bundle_needs_no_json(run):
    run(INCLUDE + 'struct Bold {};\nauto mime_bundle_repr(Bold) { return html("<b>hi</b>"); }')
    assert run("Bold{}").bundle["text/html"] == "<b>hi</b>"
    wrong = run("struct Thin {};\nint mime_bundle_repr(Thin) { return 1; }\nThin{}")
    assert wrong.result == "(Thin) {}"
    assert "must return nlohmann::json" in wrong.said


def test_json_media_is_sent_as_a_value(run):
    chart = run(INCLUDE + 'media{"application/vnd.vegalite.v5+json", R"({"mark": "bar"})"}')
    assert chart.bundle["application/vnd.vegalite.v5+json"] == {"mark": "bar"}
    for text in ("{", "NaN", r'"\ud800"'):
        assert run(f'media{{"application/json", R"({text})"}}').result.endswith("<not valid JSON>")


def has_colour(image, colour):
    return colour in {found for _, found in image.convert("RGB").getcolors(1 << 24)}


def test_series_share_a_figure_until_it_is_shown(run):
    outcome = run(
        INCLUDE
        + """#include <list>
             plot({1, 4, 9}, "up", "r"); plot(std::list{0, 1}, std::vector{5.f, 2.f}, "_down", "b");
             title("costs $5 to $_"); xlabel("$x^2$"); yscale("log"); show();
             scatter({1, 2}, {3, 4}); hist(std::vector{1.0, 2.0, std::nan("")}); show();
             int grid[2][3]{{1, 2, 3}, {4, 5, 6}}; imshow(grid); imshow(std::vector(6, 1), 3, 2);"""
    )
    lines, points, grid, _ = map(picture, outcome.displays)
    assert has_colour(lines, (255, 0, 0))
    assert has_colour(lines, (0, 0, 255))
    assert not has_colour(points, (255, 0, 0))
    assert has_colour(grid, (68, 1, 84))
    assert not run("1").displays


def test_panels_share_a_figure_that_can_be_saved(run, tmp_path):
    (tmp_path / "out").mkdir()
    outcome = run(
        INCLUDE
        + """#include <unistd.h>
             subplot(1, 2, 1); plot({1, 4}, "up", "r"); title("left");
             subplot(1, 2, 2); plot({4, 1}, "down", "b"); title("right");
             subplot(1, 2, 1); plot({2, 3}, "again", "#00ff00");
             savefig("a.svg"); chdir("out"); savefig("b.png", 50);"""
    )
    (shown,) = outcome.displays
    assert shown["text/plain"] == "<plot: left; right>"
    image = picture(shown)
    left = image.crop((0, 0, image.width // 2, image.height))
    colours = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
    assert [has_colour(left, each) for each in colours] == [True, True, False]
    assert has_colour(image, (0, 0, 255))
    assert "<svg" in (tmp_path / "a.svg").read_text()
    assert Image.open(tmp_path / "out/b.png").width == image.width // 2
    assert "from 1 to 4" in run.fails("subplot(2, 2, 0);")
    assert "nothing to save" in run.fails('savefig("c.png");')
    assert "cannot write absent/c.png" in run.fails('plot({1, 2}); savefig("absent/c.png");')
    assert "not supported" in run.fails('plot({1, 2}); savefig("c.cpp");')
    assert not (tmp_path / "out/c.cpp").exists()


def test_an_opencv_image_shows_as_its_picture(run_alone):
    run = run_alone
    run(
        INCLUDE
        + "#include <opencv2/core.hpp>\ncv::Mat blue(20, 30, CV_8UC3, cv::Scalar(255, 0, 0));"
    )
    part = picture(run("blue.at<cv::Vec3b>(6, 3) = {1, 2, 3}; blue(cv::Rect(2, 5, 4, 3))").bundle)
    assert (part.size, part.getpixel((0, 0)), part.getpixel((1, 1))) == (
        (4, 3),
        (0, 0, 255),
        (3, 2, 1),
    )
    assert picture(run("cv::Mat1f(20, 20, 0.5f)").bundle).getpixel((0, 0)) == 128
    colour, grey = map(
        picture, run("imshow(blue); imshow(cv::Mat1f(cv::Mat1f::eye(3, 3)));").displays
    )
    assert has_colour(colour, (0, 0, 255))
    assert has_colour(grey, (68, 1, 84))


def test_imshow_takes_armadillos_matrices_row_by_row(run):
    run(INCLUDE + "#include <armadillo>\narma::mat m{{1, 2, 3}, {4, 5, 9}};")
    shown = run(
        "int rows[2][3]{{1, 2, 3}, {4, 5, 9}}; imshow(rows); imshow(m); imshow(m + 0);"
    ).displays
    assert shown[0] == shown[1] == shown[2]


def test_a_wrong_plot_throws(run):
    run(INCLUDE)
    assert "x has 2 values and y has 3" in run.fails("plot({1, 2}, {1, 2, 3});")
    assert "not a valid format" in run.fails('plot({1, 2}, "label", "dotty");')
    assert "cannot draw this plot" in run.fails('xscale("function");')
    assert "only a range of numbers" in run.fails("plot(std::map<int, int>());")
    assert "same length" in run.fails("imshow(std::vector<std::vector<int>>{{1, 2}, {3}});")
    assert not run('try { xscale("odd"); } catch (std::exception &) {} xscale("log");').displays


def test_without_matplotlib_the_error_gives_the_install_line(run):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "matplotlib.figure", None)
        assert "pip install 'livecxx[plot]'" in run.fails(INCLUDE + "plot({1, 2});")


def test_a_progress_bar_catches_up_when_its_cell_ends(run):
    outcome = run(INCLUDE + "progress bar(100); for (int i = 0; i < 40; ++i) bar.advance();")
    assert "40/100" in outcome.displays[-1]["text/plain"]
    assert not run("int idle;").displays
